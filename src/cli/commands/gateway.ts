import { PassThrough } from 'node:stream';
import { PosternError } from '../../base/errors.ts';
import { typedPath } from '../../base/home.ts';
import { isFolder } from '../../base/realPath.ts';
import type { AgentConnection } from '../../gateway/gateway.ts';
import { holdLease } from '../../gateway/launcher/lease.ts';
import { Relay, type Link } from '../../gateway/relay/relay.ts';
import { dialWindow, type WindowRecord } from '../../gateway/relay/windows.ts';
import { DEFAULT_LIMITS, LEAST_LIMITS, type GatewayLimits } from '../../gateway/types.ts';
import { checkAgentName } from '../../policy/callers.ts';
import type { Command } from '../command.ts';
import { wholeNumber } from '../numberOption.ts';
import { openHost } from '../openHost.ts';
import { printFailure } from '../output.ts';

const HTTP_OPTIONS = {
  http: { type: 'string' },
  bind: { type: 'string' },
  'allow-host': { type: 'string', multiple: true },
  'max-body': { type: 'string' },
  rate: { type: 'string' },
  concurrency: { type: 'string' },
  'max-sessions': { type: 'string' },
  drain: { type: 'string' },
} as const;

export const command: Command = {
  options: {
    as: { type: 'string' },
    headless: { type: 'boolean' },
    workspace: { type: 'string' },
    'no-workspace': { type: 'boolean' },
    'any-window': { type: 'boolean' },
    'max-tools': { type: 'string' },
    'result-tokens': { type: 'string' },
    ...HTTP_OPTIONS,
  },
  positionals: [0, 0],
  async run(context) {
    const { values, home, signal } = context;
    const caller = checkAgentName((values.as as string | undefined) ?? 'agent');
    const folder = values['no-workspace'] ? undefined : typedPath((values.workspace as string | undefined) ?? '.');
    const any = values['any-window'] === true;
    // Such an agent's working folder may be `/`, which as a workspace would put every file within it.
    const folders = folder && (!any || values.workspace !== undefined) ? [folder] : [];
    if (values.workspace !== undefined && !(folder && isFolder(folder))) {
      const cause = folder
        ? `--workspace names ${folder}, which is not a folder.`
        : '--workspace and --no-workspace conflict.';
      throw new PosternError('usage', cause, "Correct the gateway's entry in the agent's config.");
    }
    holdLease(home, process.argv[1]!);
    const limits: GatewayLimits = {
      maxTools: wholeNumber(context, 'max-tools', LEAST_LIMITS.maxTools) ?? DEFAULT_LIMITS.maxTools,
      resultTokens: wholeNumber(context, 'result-tokens', LEAST_LIMITS.resultTokens) ?? DEFAULT_LIMITS.resultTokens,
    };

    if (values.http !== undefined) return (await import('../serveHttp.ts')).serveHttp(context, folders, limits);
    const stray = Object.keys(HTTP_OPTIONS).find((option) => option in values);
    if (stray) throw new PosternError('usage', `--${stray} applies only over HTTP.`, 'Add --http PORT.');
    const { stdin: input, stdout: output } = process;

    /** Hosts the servers in this process, for as long as the connection lasts. */
    const host = async (agent: Omit<AgentConnection, 'caller'>): Promise<{ done: Promise<void> }> => {
      const [own, { Gateway }] = await Promise.all([
        openHost(context, { shell: {}, watch: true, folders }),
        import('../../gateway/gateway.ts'),
      ]);
      const gateway = new Gateway(own, () => limits);
      gateway.onDidWithhold((fault) => printFailure(false, fault));
      signal.addEventListener('abort', () => void gateway.close());
      return {
        done: (signal.aborted ? Promise.resolve() : gateway.serve({ caller, ...agent })).then(() => own.close()),
      };
    };

    // A window has its own servers and its own capture, so neither option could be honoured there.
    if (values.headless || values.config !== undefined || values.capture !== undefined) {
      return (await host({ input, output })).done;
    }
    let last: WindowRecord | undefined;
    await new Relay({
      input,
      output,
      signal,
      async dialWindow(resumed, reloading): Promise<Link | undefined> {
        const returning = reloading ? last : undefined;
        const window = await dialWindow(home, { folder, any, returning }, { caller, resumed });
        if (!window) return undefined;
        const { socket } = window;
        last = window.record;
        return { input: socket, output: socket, close: async () => void socket.end() };
      },
      async hostHere(resumed): Promise<Link> {
        const [up, down] = [new PassThrough(), new PassThrough()];
        const { done } = await host({ input: up, output: down, resumed });
        return { input: down, output: up, close: () => (up.end(), done) };
      },
    }).run();
  },
};
