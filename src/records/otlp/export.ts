import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { PosternError } from '../../base/errors.ts';
import { Emitter } from '../../base/events.ts';
import { count } from '../../base/text.ts';
import type { Redactor } from '../redactor.ts';
import type { CallOutcome, CallRecord } from '../types.ts';
import type { Collector } from './collector.ts';

export const OTLP_FILE = 'otlp.json';
const BATCH_MS = 1000;
const BATCH_CALLS = 256;
const MAX_WAITING = 4096;
const CLOSE_MS = 2000;

export interface EndedCall {
  record: CallRecord;
  outcome: CallOutcome;
}

/** What a span says of the connection to a server. */
export interface Peer {
  transport?: string;
  url?: string;
  protocolVersion?: string;
}

export type Fetch = (url: string, request: RequestInit) => Promise<Response>;

export interface ExportParts {
  home: string;
  redactor: Redactor;
  peerOf(server: string): Peer | undefined;
  /** The `fetch` that goes through the user's proxy. */
  loadFetch(): Promise<Fetch>;
}

/**
 * Hands ended calls to the user's OTLP collector, in batches and apart from the calls. Whether there is one is looked
 * up once a batch, so a change applies to running hosts, and without one no library is loaded.
 */
export class OtlpExport {
  private readonly failed = new Emitter<PosternError>();
  /** Fires once, until a batch gets through again. */
  readonly onDidFail = this.failed.event;
  private waiting: EndedCall[] = [];
  private dropped = 0;
  private timer: NodeJS.Timeout | undefined;
  private sending: Promise<void> | undefined;
  private collector: Promise<Collector> | undefined;
  private failing = false;
  private readonly closing = new AbortController();

  constructor(private readonly parts: ExportParts) {}

  add(call: EndedCall): void {
    if (this.waiting.length >= MAX_WAITING) this.dropped++;
    else if (this.waiting.push(call) === BATCH_CALLS) setImmediate(() => this.flush());
    else this.timer ??= setTimeout(() => this.flush(), BATCH_MS).unref();
  }

  async close(): Promise<void> {
    this.closing.abort();
    this.flush();
    if (!this.sending) return;
    // Only the collector's time is bounded, not our own for loading the libraries.
    await this.collector?.catch(() => undefined);
    if (await Promise.race([this.sending, sleep(CLOSE_MS, true, { ref: false })])) {
      this.waiting = [];
      this.report(exportFailure('The last calls were not exported: the collector did not answer in time.'));
    }
  }

  private flush(): void {
    clearTimeout(this.timer);
    this.timer = undefined;
    if (this.sending || this.waiting.length === 0) return;
    if (!existsSync(join(this.parts.home, OTLP_FILE))) [this.waiting, this.dropped] = [[], 0];
    else this.sending = this.send().finally(() => (this.sending = undefined));
  }

  private async send(): Promise<void> {
    const { parts } = this;
    const closing = this.closing.signal;
    this.collector ??= Promise.all([import('./collector.ts'), parts.loadFetch()]).then(
      ([{ Collector }, fetch]) => new Collector(parts, fetch, closing),
    );
    do {
      try {
        await (await this.collector).send(this.waiting.splice(0, BATCH_CALLS));
        const { dropped } = this;
        if (dropped > 0) throw exportFailure(`The collector is too slow: ${count(dropped, 'call')} went unexported.`);
        this.failing = false;
      } catch (error) {
        this.report(PosternError.from(error));
        if (closing.aborted) this.waiting = [];
      }
      this.dropped = 0;
    } while (this.waiting.length >= (closing.aborted ? 1 : BATCH_CALLS));
    if (this.waiting.length > 0) this.timer ??= setTimeout(() => this.flush(), BATCH_MS).unref();
  }

  private report(failure: PosternError): void {
    if (!this.failing) this.failed.fire(failure);
    this.failing = true;
  }
}

export function exportFailure(
  cause: string,
  suggestion = 'Calls go on, and the audit is whole. Check the collector, or stop exporting with: postern otlp off',
): PosternError {
  return new PosternError('export_failed', cause, suggestion);
}
