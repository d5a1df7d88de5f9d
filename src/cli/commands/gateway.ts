import { resolve } from 'node:path';
import { PassThrough } from 'node:stream';
import { PosternError } from '../../base/errors.ts';
import type { AgentConnection } from '../../gateway/gateway.ts';
import { Relay, type Link } from '../../gateway/relay/relay.ts';
import { dialWindow } from '../../gateway/relay/windows.ts';
import { DEFAULT_LIMITS, type GatewayLimits } from '../../gateway/types.ts';
import { checkAgentName } from '../../policy/callers.ts';
import type { Command, CommandContext } from '../command.ts';
import { openHost } from '../openHost.ts';

export const command: Command = {
  options: {
    as: { type: 'string', default: 'agent' },
    headless: { type: 'boolean' },
    workspace: { type: 'string' },
    'no-workspace': { type: 'boolean' },
    'max-tools': { type: 'string' },
    'result-tokens': { type: 'string' },
  },
  positionals: [0, 0],
  async run(context) {
    const { values, home, signal } = context;
    const { stdin: input, stdout: output } = process;
    const caller = checkAgentName(values.as as string);
    const folder = values['no-workspace'] ? undefined : resolve((values.workspace as string | undefined) ?? '.');
    const limits: GatewayLimits = {
      maxTools: wholeNumber(context, 'max-tools', 0) ?? DEFAULT_LIMITS.maxTools,
      resultTokens: wholeNumber(context, 'result-tokens', 1000) ?? DEFAULT_LIMITS.resultTokens,
    };

    /** Hosts the servers in this process, for as long as the connection lasts. */
    const host = async (agent: Omit<AgentConnection, 'caller'>): Promise<{ done: Promise<void> }> => {
      const [own, { Gateway }] = await Promise.all([
        openHost(context, { shell: {}, watch: true, folders: folder ? [folder] : [] }),
        import('../../gateway/gateway.ts'),
      ]);
      const gateway = new Gateway(own, () => limits);
      signal.addEventListener('abort', () => void gateway.close());
      return {
        done: (signal.aborted ? Promise.resolve() : gateway.serve({ caller, ...agent })).then(() => own.close()),
      };
    };

    // A window has its own servers and its own capture, so neither option could be honoured there.
    if (values.headless || values.config !== undefined || values.capture !== undefined) {
      return (await host({ input, output })).done;
    }
    await new Relay({
      input,
      output,
      signal,
      async dialWindow(resumed): Promise<Link | undefined> {
        const socket = await dialWindow(home, folder, { caller, resumed });
        return socket && { input: socket, output: socket, close: async () => void socket.end() };
      },
      async hostHere(resumed): Promise<Link> {
        const [up, down] = [new PassThrough(), new PassThrough()];
        const { done } = await host({ input: up, output: down, resumed });
        return { input: down, output: up, close: () => (up.end(), done) };
      },
    }).run();
  },
};

function wholeNumber({ values }: CommandContext, option: string, least: number): number | undefined {
  const text = values[option];
  if (typeof text !== 'string') return undefined;
  if (/^\d+$/.test(text) && Number(text) >= least) return Number(text);
  throw new PosternError(
    'usage',
    `--${option} must be a whole number, ${least} or more.`,
    'See postern gateway --help.',
  );
}
