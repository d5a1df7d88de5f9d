import type { QueuedCall } from '../../host/delivery/types.ts';
import { ERROR, WARNING } from '../colors.ts';
import type { Row } from '../rows.ts';

export const STATES: Record<QueuedCall['state'], Pick<Row, 'icon' | 'color'> & { words: string; needsUser?: true }> = {
  queued: { icon: 'inbox', words: 'queued' },
  held: { icon: 'shield', color: WARNING, words: 'needs approval', needsUser: true },
  sending: { icon: 'loading~spin', words: 'sending' },
  unknown: { icon: 'question', color: WARNING, words: 'outcome unknown', needsUser: true },
  unreadable: { icon: 'error', color: ERROR, words: "can't be read", needsUser: true },
  answered: { icon: 'pass', words: 'answered' },
  failed: { icon: 'error', words: 'failed' },
  refused: { icon: 'circle-slash', words: 'refused' },
  cancelled: { icon: 'stop-circle', words: 'cancelled' },
  expired: { icon: 'watch', words: 'expired' },
  settled: { icon: 'pass', words: 'ran' },
};

export function nameOf({ tool, id }: QueuedCall): string {
  return tool ?? `Call ${id.slice(0, 8)}`;
}

export function summaryOf({ state, server, caller, here }: QueuedCall): string {
  const parts = [STATES[state].words, server, caller !== 'user' && caller, !here && 'another workspace'];
  return parts.filter(Boolean).join(' · ');
}
