import { setImmediate as nextTurn } from 'node:timers/promises';
import { abortError } from './abort.ts';
import { TURN_MS } from './pace.ts';

/** Work that is written once, and run either at once or in turns with the rest of its thread. */
export type Steps<T> = Generator<void, T, void>;

/** About how many characters are read between two pauses. Other work is counted in the same unit. */
export const STEP = 16_384;
const HURRY_MS = 3;

let spent = 0;
let hurriedAt = -Infinity;

/** Says that work which somebody waits for goes on in the next turn. */
export function hurry(): void {
  hurriedAt = performance.now();
}

/** Work that nobody waits for can then let the other finish first. */
export function isHurried(): boolean {
  return performance.now() - hurriedAt < HURRY_MS;
}

/** Counts work that was done: `if (tiresOf(text.length)) yield`. A pause costs too much to offer one each time. */
export function tiresOf(work: number): boolean {
  if ((spent += work) < STEP) return false;
  spent = 0;
  return true;
}

export function atOnce<T>(steps: Steps<T>): T {
  for (;;) {
    const step = steps.next();
    if (step.done) return step.value;
  }
}

export async function inTurns<T>(steps: Steps<T>, signal?: AbortSignal): Promise<T> {
  for (let deadline: number | undefined; ;) {
    const step = steps.next();
    if (step.done) return step.value;
    if (performance.now() < (deadline ??= performance.now() + TURN_MS)) continue;
    hurry();
    await nextTurn();
    if (signal?.aborted) throw abortError(signal);
    deadline = undefined;
  }
}
