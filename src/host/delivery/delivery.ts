import { existsSync } from 'node:fs';
import type { PosternError } from '../../base/errors.ts';
import { Emitter, type Disposable } from '../../base/events.ts';
import { watchFiles } from '../../config/watch.ts';
import type { CallToolResult } from '../../mcp/types.ts';
import { outboxSignal } from '../../records/delivery/outboxSignal.ts';
import type { Call } from '../callRecord.ts';
import type { Engine } from './engine.ts';
import type { Outbox } from './outbox.ts';
import type { DeliveryParts } from './types.ts';

/** The part of `Delivery` that shells may use. */
export type Deliveries = Pick<Delivery, 'outbox' | 'hasOutbox' | 'hasQueued' | 'onDidChange' | 'onDidFail'>;

/** Retry, idempotency keys, deadlines and the outbox. Nothing of them is loaded until a call or the outbox needs it. */
export class Delivery {
  private readonly changed = new Emitter();
  private readonly failed = new Emitter<PosternError>();
  /** The outbox changed, here or in another process. */
  readonly onDidChange = this.changed.event;
  /** Trouble that no caller is waiting to hear of: a queued call expired, failed or is held, or a write failed. */
  readonly onDidFail = this.failed.event;
  private governed = new Set<string>();
  private loading: Promise<Engine> | undefined;
  private watcher: Disposable | undefined;
  private closed = false;

  /** `gate` is asked for late, since the pipeline is made with this. */
  constructor(private readonly parts: Omit<DeliveryParts, 'gate'> & { gate: () => DeliveryParts['gate'] }) {
    const { servers } = parts;
    servers.onDidChange((name) => {
      if (name === undefined) this.configure();
      else if (this.watcher && servers.all().some((server) => server.name === name && server.supervisor.connection)) {
        this.hasten(name);
      }
    });
    this.configure();
  }

  /** Whether any server's entry has one. */
  get hasOutbox(): boolean {
    return this.parts.servers.all().some(({ definition }) => definition.outbox);
  }

  /** Whether any call was ever queued in this state folder. */
  get hasQueued(): boolean {
    return existsSync(outboxSignal(this.parts.options.home));
  }

  async outbox(): Promise<Outbox> {
    return (await this.engine()).outbox;
  }

  governs({ context, request }: Call): boolean {
    return (
      context.idempotencyKey !== undefined || context.deadlineMs !== undefined || this.governed.has(request.server)
    );
  }

  async deliver(call: Call): Promise<CallToolResult> {
    return (await this.engine()).deliver(call);
  }

  /** Something has changed that may let queued calls go. */
  hasten(server?: string): void {
    if (this.watcher && (this.loading || this.hasQueued)) this.withEngine(({ rounds }) => rounds.hasten(server));
  }

  async close(stopServers: () => Promise<void>): Promise<void> {
    this.closed = true;
    this.watcher?.dispose();
    await (this.loading ? (await this.loading).lifetime.close(stopServers) : stopServers());
  }

  private configure(): void {
    const { servers, options } = this.parts;
    const governed = servers.all().filter(({ definition }) => definition.retry ?? definition.outbox);
    this.governed = new Set(governed.map(({ name }) => name));
    if (!options.watch || this.closed) return;
    if (!this.watcher && (this.hasOutbox || this.hasQueued)) {
      this.watcher = watchFiles([outboxSignal(options.home)], () => {
        this.changed.fire();
        this.withEngine(({ rounds }) => rounds.wake());
      });
    }
    this.hasten();
  }

  private withEngine(use: (engine: Engine) => void): void {
    if (!this.closed) void this.engine().then(use);
  }

  private engine(): Promise<Engine> {
    return (this.loading ??= import('./engine.ts').then(
      ({ Engine }) =>
        new Engine({
          ...this.parts,
          gate: this.parts.gate(),
          onChange: () => this.changed.fire(),
          report: (failure) => this.failed.fire(this.parts.servers.masked(failure)),
        }),
    ));
  }
}
