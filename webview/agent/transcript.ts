import type { Entry, TaskEvent, TaskState } from '../../src/agent/types.ts';
import { grow, type GrowingText, NO_TEXT } from './growingText.ts';

export interface Transcript {
  state?: TaskState;
  entries: readonly Entry[];
  /** The answer that is coming in. */
  growing?: { id: number; text: GrowingText };
}

/** Entries that the event does not concern stay the same objects, so they are not drawn again. */
export function applyEvent(transcript: Transcript, event: TaskEvent): Transcript {
  const { entries, growing } = transcript;
  if (event.type === 'state') {
    return { entries, state: event.state, growing: event.state.status === 'running' ? growing : undefined };
  }
  const id = event.type === 'entry' ? event.entry.id : event.id;
  const at = entries.findLastIndex((entry) => entry.id === id);
  if (event.type === 'text') {
    const entry = entries[at];
    if (entry?.kind !== 'assistant') return transcript;
    const text = growing?.id === id ? grow(growing.text, event.text) : grow(NO_TEXT, entry.text + event.text);
    const longer = { ...entry, text: entry.text + event.text };
    return { ...transcript, entries: entries.with(at, longer), growing: { id, text } };
  }
  const rest = { ...transcript, growing: growing?.id === id ? undefined : growing };
  if (event.type === 'discard') return { ...rest, entries: entries.filter((entry) => entry.id !== id) };
  return { ...rest, entries: at < 0 ? [...entries, event.entry] : entries.with(at, event.entry) };
}
