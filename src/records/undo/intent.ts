import type { Budget } from './textEdits.ts';

/** What a call's arguments say that it will do to one file. */
export type Intent =
  | { action: 'delete' | 'folder'; path: string }
  | { action: 'copy'; path: string; from: string }
  | { action: 'write'; path: string; text: string }
  /** With `to`, the file also moves. `fresh` allows that there is no file yet. */
  | { action: 'edit'; path: string; to?: string; fresh?: boolean; edit?: (text: string, budget: Budget) => string };
