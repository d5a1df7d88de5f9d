import { ERROR_CODES, PosternError } from '../../base/errors.ts';
import { oneLine } from '../../base/text.ts';
import type { Outbox } from '../../host/delivery/outbox.ts';
import type { QueuedCall, Settlement } from '../../host/delivery/types.ts';
import { callText } from '../callText.ts';
import type { Command, CommandContext } from '../command.ts';
import { resultText } from '../content.ts';
import { columns, indent, QUOTE } from '../output.ts';
import { answeringOnce } from '../shell.ts';

const USAGE =
  'Use: postern outbox [--all] | show ID | send [SERVER] [--yes] | cancel ID | settle ID ran|not-run|resend';

const SETTLED: Record<Settlement, string> = {
  ran: 'Recorded that it ran.',
  'not-run': 'Recorded that it did not run. It will not be sent.',
  resend: 'Queued again. To send it now: postern outbox send',
};

const NEXT_STEPS: Partial<Record<QueuedCall['state'], string>> = {
  queued: 'To send the queued calls now: postern outbox send',
  held: 'To approve a held call: postern outbox send',
  unknown: 'Find out whether an unknown call ran, then: postern outbox settle ID ran|not-run|resend',
  unreadable: 'To set an unreadable call aside: postern outbox cancel ID',
};

type Action = (outbox: Outbox, context: CommandContext, ...words: string[]) => Promise<number | void>;

const ACTIONS: Record<string, [least: number, most: number, run: Action]> = {
  list: [0, 0, list],
  show: [1, 1, show],
  send: [0, 1, send],
  cancel: [1, 1, cancel],
  settle: [2, 2, settle],
};

export const command: Command = {
  options: { all: { type: 'boolean' }, yes: { type: 'boolean', short: 'y' } },
  positionals: [0, 3],
  async run(context) {
    const [name = 'list', ...words] = context.positionals;
    const action = Object.hasOwn(ACTIONS, name) ? ACTIONS[name] : undefined;
    if (!action) throw new PosternError('usage', `The outbox has no action ${JSON.stringify(name)}.`, USAGE);
    const [least, most, run] = action;
    if (words.length < least || words.length > most) {
      throw new PosternError('usage', `Too ${words.length < least ? 'few' : 'many'} arguments.`, USAGE);
    }
    const host = await context.host(context.values.yes ? { shell: answeringOnce() } : {});
    return run(await host.deliveries.outbox(), context, ...words);
  },
};

async function list(outbox: Outbox, context: CommandContext): Promise<void> {
  const calls = await outbox.list({ ended: context.values.all === true });
  context.print(calls, () => {
    const steps = new Set(calls.flatMap(({ state }) => NEXT_STEPS[state] ?? []));
    return calls.length === 0 ? 'The outbox is empty.' : [table(calls), ...steps].join('\n');
  });
}

/** Its exit status is the one that `postern call` would have had. */
async function show(outbox: Outbox, context: CommandContext, id: string): Promise<number> {
  const call = await outbox.show(id);
  const { result, error, args } = call;
  context.print(call, () =>
    [
      table([call]),
      'Arguments:',
      indent(JSON.stringify(args, undefined, 2), QUOTE),
      result ? 'Result:' : 'No result:',
      indent(result ? resultText(result) : error!.message, QUOTE),
    ].join('\n'),
  );
  return error ? ERROR_CODES[error.code] : Number(result?.isError === true);
}

async function send(outbox: Outbox, context: CommandContext, server?: string): Promise<number> {
  const waiting = (await outbox.list()).filter((call) => call.here && (server ?? call.server) === call.server);
  const stopped = await outbox.send(server, context.signal);
  const calls = await outbox.list({ ended: true, ids: new Set(waiting.map(({ id }) => id)) });
  context.print({ calls, stopped }, () => {
    const reasons = stopped.map(({ server: name, error }) => `${name}: ${error.message}\n${error.suggestion}`);
    return [calls.length === 0 ? 'Nothing is queued in this workspace.' : table(calls), ...reasons].join('\n');
  });
  if (stopped[0]) return ERROR_CODES[stopped[0].error.code];
  return Number(calls.some(({ state }) => state !== 'answered'));
}

async function cancel(outbox: Outbox, context: CommandContext, id: string): Promise<void> {
  const whole = await outbox.cancel(id);
  context.print({ id: whole, cancelled: true }, () => `Call ${whole} will not be sent.`);
}

async function settle(outbox: Outbox, context: CommandContext, id: string, finding: string): Promise<void> {
  if (!Object.hasOwn(SETTLED, finding)) {
    throw new PosternError('usage', `A call can't be settled as ${JSON.stringify(finding)}.`, USAGE);
  }
  const settled = finding as Settlement;
  context.print({ id: await outbox.settle(id, settled), settled }, () => SETTLED[settled]);
}

function table(calls: QueuedCall[]): string {
  return columns(
    calls.map(({ id, time, state, caller, server, tool, here, folders, note }) => [
      id.slice(0, 8),
      new Date(time).toLocaleString('sv-SE'),
      state,
      caller === undefined ? '' : callText([caller], server!, tool!),
      oneLine(here || !folders ? note : `(in ${folders.join(', ') || 'no workspace'}) ${note}`, 300),
    ]),
  );
}
