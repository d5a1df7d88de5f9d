import type { Readable, Writable } from 'node:stream';
import type { Failure } from '../base/errors.ts';
import { Emitter, type Disposable, type Event } from '../base/events.ts';
import type { Tap } from '../base/wire.ts';
import type { Host } from '../host/host.ts';
import { checkNotNested } from '../host/loops.ts';
import { AgentWire } from './agentWire.ts';
import { coalesced } from './coalesced.ts';
import { Directory } from './directory.ts';
import { ResultStore } from './results/store.ts';
import { Session, type SessionOptions, type Wire } from './session.ts';
import { Toolbox, type ToolboxParts } from './toolbox.ts';
import type { AgentView, GatewayLimits } from './types.ts';

export interface AgentConnection {
  caller: string;
  input: Readable;
  output: Writable;
  resumed?: boolean;
}

/** The host as one MCP server, for any number of agents. */
export class Gateway {
  private readonly changed = new Emitter();
  /** An agent came, went or made calls. */
  readonly onDidChangeAgents = this.changed.event;
  private readonly parts: ToolboxParts;
  private readonly sessions = new Set<Session>();
  private readonly listeners: Disposable[];
  private readonly agentsChanged = coalesced(() => this.changed.fire());
  private lastId = 0;

  /** Tells each agent of the lists that have changed for it. The host's own changes are followed without this. */
  readonly refresh = coalesced(() => {
    for (const session of this.sessions) void session.announceChanges();
  });

  constructor(host: Host, limits: () => GatewayLimits) {
    checkNotNested(host.options);
    this.parts = { host, limits, directory: new Directory(host), results: new ResultStore() };
    this.listeners = [host.servers, host.tools, host.rules].map((source) => source.onDidChange(this.refresh));
  }

  /** A fault in the state folder keeps tools from an agent. */
  get onDidWithhold(): Event<Failure> {
    return this.parts.directory.onDidWithhold;
  }

  get agents(): AgentView[] {
    return [...this.sessions].map(({ view }) => view);
  }

  /** Serves one agent until either side closes. Its calls that are still pending then are cancelled. */
  serve({ caller, input, output, resumed }: AgentConnection): Promise<void> {
    return this.attach(caller, (tap) => new AgentWire({ input, output, tap }), { resumed }).session.closed;
  }

  /** The same over any wire. */
  attach<W extends Wire>(
    caller: string,
    wireTo: (tap: Tap) => W,
    { resumed = false, toolbox, tokenId }: Partial<Pick<SessionOptions, 'resumed' | 'toolbox' | 'tokenId'>>,
  ): { wire: W; session: Session } {
    const tap = this.parts.host.capture.tap({ side: 'agent', caller });
    tap({ kind: 'start', description: `${caller} connected` });
    const wire = wireTo(tap);
    const session = new Session(this.parts, wire, {
      view: { id: ++this.lastId, caller, since: Date.now(), calls: 0 },
      resumed,
      toolbox,
      tokenId,
      onChange: this.agentsChanged,
    });
    this.sessions.add(session);
    this.agentsChanged();
    if (resumed) this.refresh();
    void session.closed.then(() => {
      tap({ kind: 'exit', description: `${caller} disconnected` });
      this.sessions.delete(session);
      this.agentsChanged();
    });
    return { wire, session };
  }

  toolboxFor(caller: string, tokenId?: string): Toolbox {
    return new Toolbox(this.parts, caller, tokenId);
  }

  async close(): Promise<void> {
    for (const listener of this.listeners) listener.dispose();
    await Promise.all([...this.sessions].map((session) => session.close()));
  }
}
