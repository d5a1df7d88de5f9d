import type { JSONRPCMessage, JSONRPCRequest, RequestId } from '@modelcontextprotocol/server';
import { PosternError } from '../base/errors.ts';
import { InFlight } from '../base/inFlight.ts';
import { isObject, type JsonObject } from '../base/json.ts';
import { MODERN_REVISION } from '../base/revisions.ts';
import type { CallTag } from '../base/wire.ts';
import { stamped } from '../host/stamp.ts';
import type { Progress } from '../mcp/types.ts';
import { ownMeta, RESERVED_META, resultFor } from './revisions.ts';
import type { Toolbox } from './toolbox.ts';

const HEARTBEAT_MS = 5000;
const MAX_IN_FLIGHT = 1024;
const PROGRESS_STEP = 1e-6;
const [INVALID_REQUEST, INVALID_PARAMS, UNSUPPORTED_VERSION] = [-32600, -32602, -32022];

interface Pending {
  abort: AbortController;
  token: unknown;
  /** The last progress that the agent was told, and whether that was since the last heartbeat. */
  told?: Progress;
  fresh: boolean;
  awaitsApproval?: boolean;
}

/**
 * Answers `tools/call` beside the SDK's server, which has every other method. The SDK would parse each request and
 * result several times more, after the pipeline has checked both, and that alone costs more than the whole gate.
 */
export class CallLane {
  private readonly pending = new InFlight<RequestId, Pending>();
  private readonly heartbeat = setInterval(() => this.beat(), HEARTBEAT_MS).unref();
  private inputEnded = false;

  constructor(
    private readonly toolbox: Toolbox,
    private readonly send: (message: JSONRPCMessage, call?: CallTag) => void,
  ) {}

  /** `negotiated` gives the revision of the handshake, which may still be under way when a piped call comes. */
  async call({ id, params = {} }: JSONRPCRequest, negotiated: () => string): Promise<void> {
    const meta: JsonObject = isObject(params._meta) ? params._meta : {};
    const claimed = meta[`${RESERVED_META}protocolVersion`];
    const refuse = (code: number, message: string, data?: unknown): void =>
      this.send({ jsonrpc: '2.0', id, error: { code, message, data } });
    if (claimed !== undefined && claimed !== MODERN_REVISION) {
      return refuse(UNSUPPORTED_VERSION, 'Unsupported protocol version', {
        supported: [MODERN_REVISION],
        requested: claimed,
      });
    }
    if (typeof params.name !== 'string') return refuse(INVALID_PARAMS, 'A tool call needs a name.');
    if (this.pending.has(id)) return refuse(INVALID_REQUEST, 'A call with this id is still in flight.');
    if (this.pending.size >= MAX_IN_FLIGHT) {
      return refuse(INVALID_REQUEST, `${MAX_IN_FLIGHT} calls are already in flight. Wait for some to finish.`);
    }

    const pending: Pending = { abort: new AbortController(), token: meta.progressToken, fresh: true };
    let tag: CallTag | undefined;
    this.pending.set(id, pending);
    const result = await this.toolbox.call(params.name, params.arguments ?? {}, {
      signal: pending.abort.signal,
      meta: ownMeta(meta),
      source: 'gateway',
      onBegin: (call) => (tag = call),
      onProgress: pending.token === undefined ? undefined : (progress) => this.report(pending, progress),
      onStage: (stage) => {
        pending.awaitsApproval = stage === 'approval';
        if (pending.awaitsApproval && this.inputEnded) this.withdrawApprovals();
        else if (pending.awaitsApproval)
          this.report(pending, { progress: 0, message: "Waiting for the user's approval" });
        else if (pending.told) pending.told = { progress: pending.told.progress };
      },
    });
    if (this.pending.get(id) !== pending) return;
    this.pending.delete(id);
    this.send(
      { jsonrpc: '2.0', id, result: resultFor(claimed ?? negotiated(), tag ? stamped(result, tag) : result) },
      tag,
    );
  }

  cancel(id: RequestId): void {
    this.pending.get(id)?.abort.abort();
    this.pending.delete(id);
  }

  /** From now on. An agent that has closed its input may be gone, and the user must not be asked for nobody. */
  withdrawApprovals(): void {
    this.inputEnded = true;
    const reason = new PosternError(
      'approval_required',
      "This call needs the user's approval, and the gateway's input closed before it was given.",
      'Keep the input open until the answer comes, or add an allow rule.',
    );
    for (const { awaitsApproval, abort } of this.pending.values()) if (awaitsApproval) abort.abort(reason);
  }

  close(): void {
    clearInterval(this.heartbeat);
    for (const id of this.pending.keys()) this.cancel(id);
  }

  /** Agents give up on a silent call, and the user may take minutes over an approval or a server's question. */
  private beat(): void {
    for (const pending of this.pending.values()) {
      if (!pending.fresh) this.report(pending, pending.told ?? { progress: 0 });
      pending.fresh = false;
    }
  }

  private report(pending: Pending, { progress, total, message }: Progress): void {
    if (pending.token === undefined || pending.abort.signal.aborted) return;
    // Progress must rise with each notification.
    const floor = pending.told ? pending.told.progress + PROGRESS_STEP : progress;
    pending.told = { progress: Math.max(progress, floor), total, message };
    pending.fresh = true;
    this.send({
      jsonrpc: '2.0',
      method: 'notifications/progress',
      params: { progressToken: pending.token, ...pending.told },
    });
  }
}
