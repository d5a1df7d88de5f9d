import { Emitter } from '../base/events.ts';
import { InFlight } from '../base/inFlight.ts';
import { summarizeText } from '../records/audit/summary.ts';
import type { LiveBoard } from '../records/live.ts';
import type { Redactor } from '../records/redactor.ts';
import type { LiveCall, Stage } from '../records/types.ts';
import type { Call } from './callRecord.ts';
import type { Server } from './server.ts';

const LOOK_MS = 250;
const MAX_SHOWN = 1000;

interface Parts {
  home: string;
  redactor: Redactor;
  named(server: string): Server | undefined;
}

/**
 * Where each unfinished call is. A call only sets fields on itself. One timer for all of them looks for those that
 * linger, so a quick call costs no timer and no write.
 */
export class Stages {
  private readonly stalls = new Emitter<LiveCall>();
  /** Fires once for a call, when it first stalls. */
  readonly onDidStall = this.stalls.event;
  private readonly open = new InFlight<string, Call>();
  private timer: NodeJS.Timeout | undefined;
  private board: LiveBoard | undefined;
  private showing: Promise<void> | undefined;

  constructor(private readonly parts: Parts) {}

  enter(call: Call): void {
    this.open.set(call.spanId, call);
    this.timer ??= setInterval(() => this.look(), LOOK_MS).unref();
  }

  /** `note` says what the call waits for, in a few words. */
  move(call: Call, stage: Stage, note?: string): void {
    call.stage = stage;
    call.stageNote = note;
    call.activeAt = performance.now();
    if (stage === 'approval' || stage === 'sent') call.request.onStage?.(stage);
  }

  leave(call: Call): void {
    this.open.delete(call.spanId);
  }

  find(spanId: string): Call | undefined {
    return this.open.get(spanId);
  }

  async close(): Promise<void> {
    clearInterval(this.timer);
    await this.showing;
    if (this.board) await this.show([]);
  }

  private look(): void {
    const now = performance.now();
    const lingering: LiveCall[] = [];
    for (const call of this.open.values()) {
      if (now - call.startedAt < LOOK_MS) break;
      const stalled = this.hasStalled(call, now);
      if (stalled && !call.stalled) {
        call.stalled = true;
        this.stalls.fire(this.describe(call, true));
      }
      if (lingering.length < MAX_SHOWN) lingering.push(this.describe(call, stalled));
    }
    if (this.showing) return;
    if (this.board || lingering.length > 0) {
      this.showing = this.show(lingering).finally(() => (this.showing = undefined));
    }
    if (this.open.size > 0) return;
    clearInterval(this.timer);
    this.timer = undefined;
  }

  /** After half the silence that its server is allowed, so that a stall shows well before it becomes a time-out. */
  private hasStalled(call: Call, now: number): boolean {
    const server = this.parts.named(call.request.server);
    if (!server) return false;
    const { supervisor, launcher } = server;
    // A server stays stopped while the user is asked to trust it. No wait for a person is a stall.
    if (call.stage === 'approval' || supervisor.state === 'stopped' || launcher.awaitsUser) call.activeAt = now;
    return now - call.activeAt > server.definition.timeoutMs / 2;
  }

  private async show(calls: LiveCall[]): Promise<void> {
    try {
      this.board ??= new (await import('../records/live.ts')).LiveBoard(this.parts.home);
      await this.board.show(calls);
    } catch {
      // The audit is in the same folder, and reports it when that can't be written.
    }
  }

  private describe(call: Call, stalled: boolean): LiveCall {
    const { tag, time, request, context, parentSpanId, stage, stageNote } = call;
    const text = (given: string): string => summarizeText(given, this.parts.redactor).slice(0, 200);
    call.shown ??= {
      id: tag.callId,
      time,
      caller: text(request.caller.name),
      server: text(request.server),
      tool: text(request.tool),
      traceId: tag.traceId,
      parentId: context.parentId && text(context.parentId),
      parentSpanId,
    };
    return { ...call.shown, outcome: 'pending', stage, note: stageNote && text(stageNote), stalled };
  }
}
