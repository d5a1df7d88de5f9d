import { LRUCache } from 'lru-cache';
import type { FrameTable } from './frameTable.ts';

/** Follows calls from their question to its answer, and remembers how long each waited. */
export class Questions {
  private readonly open = new Map<string, { frame: number; conn: string }>();
  private readonly waits = new LRUCache<string, number>({ max: 1000 });

  constructor(private readonly table: FrameTable) {}

  /** In milliseconds. */
  waitOf(call: string): number {
    return this.waits.get(call) ?? 0;
  }

  ask(frame: number, conn: string, call: string): void {
    this.open.set(call, { frame, conn });
    this.table.setStatus(frame, 'pending');
  }

  /** A call that a rule refused has an answer and no question. */
  answer(frame: number, call: string, allowed: boolean, waitedMs: number): void {
    const { table } = this;
    const question = this.open.get(call)?.frame;
    this.open.delete(call);
    if (waitedMs > 0) this.waits.set(call, waitedMs);
    for (const one of question === undefined ? [frame] : [question, frame]) {
      table.setStatus(one, allowed ? 'allowed' : 'denied');
      table.columns.wait.set(one, waitedMs);
    }
    if (question === undefined) return;
    table.columns.partner.set(question, frame + 1);
    table.columns.partner.set(frame, question + 1);
  }

  /** Settles the questions whose answer will never be recorded. */
  withdraw(isLost: (conn: string) => boolean): void {
    for (const [call, { frame, conn }] of this.open) {
      if (!isLost(conn)) continue;
      this.open.delete(call);
      this.table.setStatus(frame, 'cancelled');
    }
  }

  forgetBefore(first: number): void {
    for (const [call, { frame }] of this.open) if (frame < first) this.open.delete(call);
  }
}
