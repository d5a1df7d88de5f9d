import { PosternError } from '../base/errors.ts';
import { usableServers } from '../gateway/usable.ts';
import { CONTEXT_META, type CallContext } from '../host/context.ts';
import type { Host } from '../host/host.ts';
import { callStamped } from '../host/stamp.ts';
import type { CallToolResult, Progress, Tool } from '../mcp/types.ts';
import type { Editor } from './editor.ts';

const DEFAULT_CALLER = 'extension';

export interface CallOptions {
  /** The name that rules match, and that approvals and the audit show. `extension` unless set. */
  caller?: string;
  /** Why the call is made. The user reads it when asked to approve. */
  reason?: string;
  context?: CallContext;
  /** The W3C trace that the call continues. */
  traceparent?: string;
  signal?: AbortSignal;
  onProgress?: (progress: Progress) => void;
}

export type ListedTool = Tool & { server: string };

/** What other extensions get from `activate`. */
export interface PosternApi {
  listTools(options?: Pick<CallOptions, 'caller'>): Promise<ListedTool[]>;
  callTool(server: string, tool: string, args?: unknown, options?: CallOptions): Promise<CallToolResult>;
  /** The outcome of a call that `callTool` rejected as `queued`, by that error's `outboxId`. */
  outboxResult(id: string, options?: Pick<CallOptions, 'caller'>): Promise<CallToolResult>;
}

export function createApi({ host }: Editor): PosternApi {
  // All extensions share this object, and none may swap its methods under the others.
  return Object.freeze<PosternApi>({
    listTools: (options) => listTools(host, options?.caller ?? DEFAULT_CALLER),

    outboxResult: async (id, options) =>
      (await host.deliveries.outbox()).resultFor(options?.caller ?? DEFAULT_CALLER, String(id)),

    async callTool(server, tool, args = {}, options) {
      const { caller = DEFAULT_CALLER, reason, context, traceparent, signal, onProgress } = options ?? {};
      expect(typeof server === 'string' && typeof tool === 'string', 'The server and the tool must be names');
      expect(typeof caller === 'string' && caller !== '', 'options.caller must be a name');
      expect(reason === undefined || typeof reason === 'string', 'options.reason must be a string');
      expect(signal === undefined || signal instanceof AbortSignal, 'options.signal must be an AbortSignal');
      expect(onProgress === undefined || typeof onProgress === 'function', 'options.onProgress must be a function');
      const request = {
        server,
        tool,
        args,
        reason,
        meta: { traceparent, [CONTEXT_META]: context },
        source: 'extension' as const,
        signal,
        onProgress,
        caller: { name: caller, kind: 'agent' } as const,
      };
      return (await callStamped(host, request)).result;
    },
  });
}

function expect(holds: boolean, rule: string): void {
  if (!holds) throw new PosternError('usage', `${rule}.`, 'Call it as callTool(server, tool, args, options).');
}

async function listTools(host: Host, caller: string): Promise<ListedTool[]> {
  await host.servers.loading;
  const lists = usableServers(host).map(async ({ name, catalog, state }) => {
    // The tree reports a server that can't start, and it hides no other's tools.
    const known = catalog ?? (state !== 'failed' && (await host.servers.start(name).catch(() => undefined)));
    const offered = known ? await host.tools.offeredTo(caller, name) : [];
    // Copies, because the host judges calls by these same definitions.
    return offered.map(({ tool }) => ({ ...structuredClone(host.redactor.maskValue(tool)), server: name }));
  });
  return (await Promise.all(lists)).flat();
}
