import { StateFile } from '../../base/stateFile.ts';
import { sessionPath } from './store.ts';
import type { Account, Challenge } from './types.ts';

/** What every process must know of a sign-in at once, and is no secret. */
export interface Notes {
  /** Digests of the refresh tokens that were last used up. */
  spent: string[];
  /** A refusal that nobody was there to answer. The user's next Sign In answers it. */
  unmet?: Challenge;
}

export function notesOf(account: Account): StateFile<Notes> {
  return new StateFile<Notes>(`${sessionPath(account)}.json`, 1, { spent: [] });
}
