import { Emitter } from '../base/events.ts';
import { jsonSize } from '../base/json.ts';
import type { TaskRecord, TaskStore } from './store.ts';
import type { Entry, TaskEvent, TaskState } from './types.ts';

const MAX_ENTRY_BYTES = 2 * 1024 ** 2;

type NewEntry<E = Entry> = E extends Entry ? Omit<E, 'id'> : never;

/** A task's record while it is worked on. Each change is told to the listeners, and none alters what they were given. */
export class Journal {
  private readonly events = new Emitter<TaskEvent>();
  readonly onEvent = this.events.event;
  private lastId = 0;

  constructor(
    public record: TaskRecord,
    private readonly store: TaskStore,
  ) {}

  /** Takes over what is stored, which another process may have added to. */
  adopt(stored: TaskRecord): void {
    const known = new Map(this.record.entries.map((entry) => [entry.id, JSON.stringify(entry)]));
    this.record = stored;
    for (const entry of stored.entries) {
      if (known.get(entry.id) !== JSON.stringify(entry)) this.events.fire({ type: 'entry', entry });
    }
  }

  update(change: Partial<TaskState>): void {
    const state = (this.record.state = { ...this.record.state, ...change, updatedAt: new Date().toISOString() });
    this.events.fire({ type: 'state', state });
  }

  add<E extends NewEntry>(fields: E): E & { id: number } {
    const { entries } = this.record;
    const entry = { ...fields, id: (this.lastId = Math.max(this.lastId, entries.at(-1)?.id ?? 0) + 1) };
    entries.push(entry);
    this.events.fire({ type: 'entry', entry });
    return entry;
  }

  replace<E extends Entry>(entry: E): E {
    this.put(entry);
    this.events.fire({ type: 'entry', entry });
    return entry;
  }

  extend(id: number, text: string, added: string): void {
    this.put({ kind: 'assistant', id, text });
    this.events.fire({ type: 'text', id, text: added });
  }

  discard(id: number): void {
    this.record.entries = this.record.entries.filter((entry) => entry.id !== id);
    this.events.fire({ type: 'discard', id });
  }

  /** A transcript that has grown too long loses its oldest entries, but for the first. */
  save(): Promise<void> {
    const { entries } = this.record;
    let bytes = jsonSize(entries);
    while (bytes > MAX_ENTRY_BYTES && entries.length > 2) bytes -= jsonSize(entries.splice(1, 1));
    return this.store.save(this.record);
  }

  private put(entry: Entry): void {
    const { entries } = this.record;
    const at = entries.findLastIndex(({ id }) => id === entry.id);
    if (at >= 0) entries[at] = entry;
  }
}
