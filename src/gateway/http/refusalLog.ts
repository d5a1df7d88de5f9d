import { count } from '../../base/text.ts';
import type { Refusal } from './refusal.ts';

const MAX_KINDS = 50;
/** Clients find out by this status that there is no stream for them. */
const NO_SUCH_METHOD = 405;

/**
 * Tells the operator of refused requests, which are in no audit. The first of a kind is told at once and the rest as a
 * count, so a flood can't fill the log. Nothing that a request held is repeated.
 */
export class RefusalLog {
  /** For each kind that has been told: how many more there have been since. */
  private readonly repeats = new Map<string, number>();
  private others = 0;
  private readonly timer: NodeJS.Timeout;

  constructor(
    private readonly tell: (line: string) => void,
    everyMs: number,
  ) {
    this.timer = setInterval(() => this.sumUp(), everyMs).unref();
  }

  /** `from` is the caller, or without a valid token the client's address. */
  note({ status, message }: Refusal, from: string): void {
    if (status === NO_SUCH_METHOD) return;
    const kind = `from ${from} with ${status}: ${message}`;
    const repeats = this.repeats.get(kind);
    if (repeats !== undefined) this.repeats.set(kind, repeats + 1);
    else if (this.repeats.size >= MAX_KINDS) this.others++;
    else {
      this.repeats.set(kind, 0);
      this.tell(`Refused a request ${kind}`);
    }
  }

  close(): void {
    clearInterval(this.timer);
    this.sumUp();
  }

  private sumUp(): void {
    for (const [kind, repeats] of this.repeats) {
      if (repeats === 0) this.repeats.delete(kind);
      else {
        this.repeats.set(kind, 0);
        this.tell(`Refused ${count(repeats, 'more request')} ${kind}`);
      }
    }
    if (this.others > 0) this.tell(`Refused ${count(this.others, 'other request')}.`);
    this.others = 0;
  }
}
