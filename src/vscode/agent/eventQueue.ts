import type { TaskEvent } from '../../agent/types.ts';

const INTERVAL_MS = 40;

/** Gathers a task's events, so that a fast model costs the page no more than a slow one. */
export class EventQueue {
  private events: TaskEvent[] = [];
  private timer: NodeJS.Timeout | undefined;

  constructor(private readonly deliver: (events: TaskEvent[]) => void) {}

  add(event: TaskEvent): void {
    const last = this.events.at(-1);
    const continues = event.type === 'text' && last?.type === 'text' && last.id === event.id;
    if (continues) this.events.splice(-1, 1, { ...last, text: last.text + event.text });
    else this.events.push(event);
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
