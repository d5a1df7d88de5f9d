import { Refusal } from './refusal.ts';

export interface HttpLimits {
  bodyBytes: number;
  /** Requests a second, for each caller. A second's worth may come at once. */
  rate: number;
  /** Requests under way, for each caller. */
  concurrency: number;
  /** Sessions and subscriptions, for each caller. */
  sessions: number;
  /** How long calls may still take after the signal to stop. */
  drainMs: number;
  /** How long a client may take over its headers, and how long it may leave an answer unread. */
  stallMs: number;
  /** How often a quiet response gets a sign of life, and idle sessions are looked for. */
  keepAliveMs: number;
}

export const DEFAULT_HTTP_LIMITS: HttpLimits = {
  bodyBytes: 32 * 1024 * 1024,
  rate: 20_000,
  concurrency: 256,
  sessions: 256,
  drainMs: 25_000,
  stallMs: 20_000,
  keepAliveMs: 10_000,
};

/** A caller's requests may hold this many bodies of the largest size between them. */
const LARGEST_BODIES = 8;

/** What one caller has in use, over all of its tokens. */
export class Allowance {
  requests = 0;
  bodyBytes = 0;
  sessions = 0;
  private credit: number;
  private creditAt = performance.now();

  constructor(readonly limits: HttpLimits) {
    this.credit = limits.rate;
  }

  spend(count: number): Refusal | undefined {
    const { rate } = this.limits;
    const now = performance.now();
    this.credit = Math.min(rate, this.credit + ((now - this.creditAt) / 1000) * rate);
    this.creditAt = now;
    if (this.credit < count) return new Refusal(429, `This caller may make ${rate} requests a second. Slow down.`);
    this.credit -= count;
    return undefined;
  }

  beginRequests(count: number): Refusal | undefined {
    const { concurrency } = this.limits;
    if (this.requests + count > concurrency) {
      return new Refusal(429, `This caller may have ${concurrency} requests under way. Wait for some to finish.`);
    }
    this.requests += count;
    return undefined;
  }

  /** Whether the caller's bodies take up more memory than they may. */
  get overfull(): boolean {
    return this.bodyBytes > this.limits.bodyBytes * LARGEST_BODIES;
  }
}
