import type { TaskEvent } from '../../agent/types.ts';

const INTERVAL_MS = 40;

/** Gathers a task's events, so that a fast model costs the page no more than a slow one. */
export class EventQueue {
  private events: TaskEvent[] = [];
  private timer: NodeJS.Timeout | undefined;

  constructor(private readonly deliver: (events: TaskEvent[]) => void) {}

  add(event: TaskEvent): void {
    const last = this.events.at(-1);
    if (event.type === 'text' && last?.type === 'text' && last.id === event.id) last.text += event.text;
    // A copy, since the task may add text to its entry before this is delivered.
    else this.events.push(structuredClone(event));
    this.timer ??= setTimeout(() => this.flush(), INTERVAL_MS);
  }

  flush(): void {
    const { events } = this;
    this.clear();
    if (events.length > 0) this.deliver(events);
  }

  clear(): void {
    clearTimeout(this.timer);
    this.timer = undefined;
    this.events = [];
  }
}
