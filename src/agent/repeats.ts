import { sha256 } from '../base/digest.ts';

const WARN_AT = 3;
const STOP_AT = 4;
/** A call whose answer keeps changing may be a wait for something, or may only carry a time or a counter. */
const STOP_AT_WHEN_ANSWERS_DIFFER = 12;

/** Counts each thing's returns since the last new thing, which catches a cycle of any length. */
class Returns {
  private readonly seen = new Set<string>();
  private readonly counts = new Map<string, number>();

  count(key: string): number {
    if (!this.seen.has(key)) this.counts.clear();
    this.seen.add(key);
    const count = (this.counts.get(key) ?? 0) + 1;
    this.counts.set(key, count);
    return count;
  }
}

/** Notices a model that goes round in circles. */
export class Repeats {
  private readonly calls = new Returns();
  private readonly answers = new Returns();

  judge(key: string, answer: string): 'fine' | 'warn' | 'stop' {
    const calls = this.calls.count(key);
    const answers = this.answers.count(sha256(key + answer));
    if (answers >= STOP_AT || calls >= STOP_AT_WHEN_ANSWERS_DIFFER) return 'stop';
    return answers === WARN_AT || calls === STOP_AT_WHEN_ANSWERS_DIFFER - 1 ? 'warn' : 'fine';
  }
}
