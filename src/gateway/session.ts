import type { JSONRPCMessage, JSONRPCRequest, RequestId, Server, Transport } from '@modelcontextprotocol/server';
import { serveStdio } from '@modelcontextprotocol/server/stdio';
import { isObject } from '../base/json.ts';
import { LAST_HANDSHAKE_REVISION } from '../base/revisions.ts';
import { failedAnswer } from '../mcp/framing/messages.ts';
import type { SendOptions } from '../mcp/transport/types.ts';
import { CallLane } from './callLane.ts';
import { mcpServer } from './mcpServer.ts';
import { Offering, type ListKind } from './offering.ts';
import { RESERVED_META } from './revisions.ts';
import { Toolbox, type ToolboxParts } from './toolbox.ts';
import type { AgentView } from './types.ts';

const ALL_LISTS: ListKind[] = ['tools', 'prompts', 'resources'];
const ignore = (): undefined => undefined;

/** What carries one agent's messages: a pair of streams, or HTTP. */
export interface Wire extends Pick<Transport, 'start' | 'close' | 'onmessage' | 'onclose'> {
  send(message: JSONRPCMessage, options?: SendOptions): Promise<void>;
  /** The agent will send no more, but may still be reading. */
  onInputEnd?: () => void;
}

export interface SessionOptions {
  view: AgentView;
  /** The agent was connected to another host before, and holds that one's lists. */
  resumed: boolean;
  /** One that outlives the session, in place of its own. */
  toolbox?: Toolbox;
  tokenId?: string;
  onChange(): void;
}

/** One agent's connection, in either era. */
export class Session {
  readonly closed: Promise<void>;
  private readonly offering: Offering;
  private readonly lane: CallLane;
  /** What the SDK sees of the connection: all of it but the tool calls. */
  private readonly rest: Transport;
  private server: Server | undefined;

  constructor(
    parts: ToolboxParts,
    private readonly wire: Wire,
    private readonly options: SessionOptions,
  ) {
    const toolbox = options.toolbox ?? new Toolbox(parts, options.view.caller, options.tokenId);
    this.offering = new Offering(parts, toolbox, (uri) => {
      this.server?.sendResourceUpdated({ uri }).catch(ignore);
    });
    this.lane = new CallLane(toolbox, (message, call) => void wire.send(message, { call }).catch(ignore));
    this.rest = { start: () => wire.start(), send: (message) => wire.send(message), close: () => wire.close() };
    wire.onmessage = (message) => this.receive(message);
    wire.onInputEnd = () => this.lane.withdrawApprovals();
    this.closed = new Promise((resolve) => {
      wire.onclose = () => {
        this.lane.close();
        this.offering.close();
        if (!options.toolbox) toolbox.close();
        this.rest.onclose?.();
        resolve();
      };
    });
    serveStdio(() => (this.server = mcpServer(this.offering)), { transport: this.rest });
  }

  get view(): AgentView {
    return { ...this.options.view, protocolVersion: this.server?.getNegotiatedProtocolVersion() };
  }

  /** For an agent that gets its lists another way: changes are told from the lists as they are now. */
  async noteLists(): Promise<void> {
    const { tools, prompts, resources, templates } = this.offering;
    await Promise.allSettled([tools(), prompts(), resources(), templates()]);
  }

  async announceChanges(): Promise<void> {
    const changed = this.options.resumed ? ALL_LISTS : await this.offering.changedLists().catch(() => []);
    for (const kind of changed)
      this.server?.notification({ method: `notifications/${kind}/list_changed` }).catch(ignore);
  }

  close(): Promise<void> {
    return this.wire.close();
  }

  private receive(message: JSONRPCMessage): void {
    if (!('method' in message)) return this.rest.onmessage?.(message);
    const { method, params = {} } = message;
    if (method === 'tools/call' && 'id' in message) {
      this.options.view.calls++;
      void this.lane.call(
        message as JSONRPCRequest,
        () => this.server?.getNegotiatedProtocolVersion() ?? LAST_HANDSHAKE_REVISION,
      );
      return this.options.onChange();
    }
    if (method === 'notifications/cancelled') {
      this.lane.cancel(params.requestId as RequestId);
      this.offering.unwatch(JSON.stringify(params.requestId));
    } else if (method === 'subscriptions/listen' && 'id' in message) {
      const uris = isObject(params.notifications) ? params.notifications.resourceSubscriptions : undefined;
      if (Array.isArray(uris)) {
        // The SDK would acknowledge them all, though none is watched.
        const refusal = this.offering.refusalToWatch(uris.length);
        if (refusal) return void this.wire.send(failedAnswer(message.id, refusal)).catch(ignore);
        this.offering.watch(JSON.stringify(message.id), uris.map(String)).catch(ignore);
      }
    } else if (method === 'tools/list') this.options.resumed = false;
    const client = params.clientInfo ?? params._meta?.[`${RESERVED_META}clientInfo`];
    if (isObject(client) && typeof client.name === 'string') this.options.view.client = client.name;
    this.rest.onmessage?.(message);
    this.options.onChange();
  }
}
