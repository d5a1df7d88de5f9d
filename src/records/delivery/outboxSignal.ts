import { join } from 'node:path';

/** Rewritten whenever the outbox changes, for other processes to watch. It is absent until a call has been queued. */
export function outboxSignal(home: string): string {
  return join(home, 'outbox', 'changed');
}
