import { count, formatDuration, oneLine } from '../../base/text.ts';
import { OutboxStore } from '../../records/delivery/outboxStore.ts';
import { describeStage, liveCalls } from '../../records/live.ts';
import { callText } from '../callText.ts';
import type { Command } from '../command.ts';
import { columns } from '../output.ts';

export const command: Command = {
  positionals: [0, 0],
  async run(context) {
    const calls = await liveCalls(context.home);
    const rows = calls.map((call) => [
      call.id.slice(0, 8),
      formatDuration(Math.max(0, Date.now() - Date.parse(call.time))),
      oneLine(describeStage(call)),
      callText([call.caller], call.server, call.tool),
    ]);
    const stored = new OutboxStore(context.home).slots('open').length;
    const outbox = stored > 0 ? `\nThe outbox holds ${count(stored, 'call')}. See: postern outbox` : '';
    context.print(calls, () => (columns(rows) || 'No call is under way.') + outbox);
    return calls.some(({ stalled }) => stalled) ? 1 : 0;
  },
};
