import { messageOf, PosternError } from '../../base/errors.ts';
import { Emitter } from '../../base/events.ts';
import { InFlight } from '../../base/inFlight.ts';
import { sharedBounds } from '../bounds.ts';
import { newOwner } from '../owner.ts';
import type { CallOutcome, CallRecord } from '../types.ts';
import { FORMAT } from './chain.ts';
import { Lane, type Line } from './lane.ts';
import { Layout } from './layout.ts';
import { prune } from './prune.ts';

const BATCH_MS = 10;
const BATCH_LINES = 128;
/** While the disk refuses writes, this many lines wait in memory for it. */
const MAX_WAITING = 10_000;
const MAX_FIELD = 2000;
const MAX_LISTED_FILES = 50;

/** Writes the record of every call. See docs/records.md for the format. */
export class Audit {
  private readonly layout: Layout;
  private readonly home: string;
  private maxBytes: number | undefined;
  private readonly failed = new Emitter<PosternError>();
  private readonly finished = new Emitter<{ record: CallRecord; outcome: CallOutcome }>();
  private readonly begun = new InFlight<string, true>();
  private readonly onExit = (): void => this.letGo();
  private owner: string | undefined;
  private lane: Lane | undefined;
  private waiting: Line[] = [];
  private timer: NodeJS.Timeout | undefined;
  private state: 'idle' | 'writing' | 'closed' = 'idle';
  private failing = false;

  /** Fires when `finish` can't write, once until writing works again. */
  readonly onDidFail = this.failed.event;
  readonly onDidFinish = this.finished.event;

  constructor({ home, maxBytes }: { home: string; maxBytes?: number }) {
    this.layout = new Layout(home);
    this.maxBytes = maxBytes;
    this.home = home;
  }

  /** Records a call that is about to be sent. The line is in the file when this returns, or else it throws. */
  begin(record: CallRecord): void {
    this.owner ??= newOwner();
    const line = this.enqueue({ v: FORMAT, kind: 'begin', ...bounded(record), writer: this.owner });
    try {
      this.write();
    } catch (error) {
      this.waiting = this.waiting.filter((other) => other !== line);
      throw this.failure('The call was not sent, because it could not be recorded', error);
    }
    this.begun.set(record.id, true);
  }

  /** Never throws: the call has happened, and its caller needs the result. */
  finish(record: CallRecord, outcome: CallOutcome): void {
    const kept = { record: bounded(record), outcome: listingFew(outcome) };
    this.enqueue({ v: FORMAT, kind: 'call', ...kept.record, ...kept.outcome });
    this.finished.fire(kept);
    if (this.state === 'closed') this.letGo();
    else if (this.begun.delete(record.id) || (this.waiting.length >= BATCH_LINES && !this.failing)) this.flush();
    else this.timer ??= setTimeout(() => this.flush(), BATCH_MS).unref();
  }

  async close(): Promise<void> {
    this.state = 'closed';
    process.off('exit', this.onExit);
    this.letGo();
  }

  private enqueue(fields: CallRecord & { v: number; kind: string; writer?: string }): Line {
    if (this.state === 'idle') {
      this.state = 'writing';
      process.on('exit', this.onExit);
    }
    if (this.waiting.length >= MAX_WAITING) this.waiting.shift();
    const line = { json: JSON.stringify(fields), time: fields.time };
    this.waiting.push(line);
    return line;
  }

  /** For a reader in this process, which must see the calls that have just ended. */
  flush(): void {
    clearTimeout(this.timer);
    this.timer = undefined;
    this.attempt(() => this.write());
  }

  private letGo(): void {
    this.flush();
    const { lane } = this;
    this.lane = undefined;
    this.attempt(() => lane?.release());
  }

  private attempt(work: () => void): void {
    try {
      work();
    } catch (error) {
      if (!this.failing) this.failed.fire(this.failure('Calls are not being recorded', error));
      this.failing = true;
    }
  }

  private write(): void {
    if (this.waiting.length === 0) return;
    try {
      const maxBytes = (this.maxBytes ??= sharedBounds(this.home).auditBytes);
      const segmentBytes = Math.min(maxBytes / 32, 1024 ** 2);
      if (this.lane?.isIntact() === false) this.dropLane();
      const lane = (this.lane ??= Lane.claim(this.layout, (this.owner ??= newOwner())));
      while (this.waiting.length > 0) {
        if (lane.bytes >= segmentBytes) {
          lane.seal();
          prune(this.layout, maxBytes, segmentBytes);
        }
        let room = segmentBytes - lane.bytes;
        const fitting = this.waiting.findIndex(({ json }) => (room -= json.length) < 0) + 1 || this.waiting.length;
        lane.append(this.waiting.slice(0, fitting));
        this.waiting = this.waiting.slice(fitting);
      }
      this.failing = false;
    } catch (error) {
      this.dropLane();
      throw error;
    }
  }

  private dropLane(): void {
    const { lane } = this;
    this.lane = undefined;
    lane?.abandon();
  }

  private failure(consequence: string, cause: unknown): PosternError {
    const writable = `Check that ${this.layout.lines} is a writable folder and that the disk has room.`;
    const suggestion = cause instanceof PosternError ? cause.suggestion : writable;
    return new PosternError('audit_failed', `${consequence}: ${messageOf(cause)}`, suggestion, { cause });
  }
}

// A caller chooses these, and one huge value must not push the history out.
function bounded(record: CallRecord): CallRecord {
  let short = record;
  for (const field of ['caller', 'server', 'tool', 'reason', 'why', 'traceId'] as const) {
    const text = record[field];
    if (text && text.length > MAX_FIELD) short = { ...short, [field]: `${text.slice(0, MAX_FIELD)}…` };
  }
  return short;
}

function listingFew(outcome: CallOutcome): CallOutcome {
  const { effect } = outcome;
  if (!effect || effect.changed.length <= MAX_LISTED_FILES) return outcome;
  const unlisted = effect.changed.length - MAX_LISTED_FILES;
  return { ...outcome, effect: { ...effect, changed: effect.changed.slice(0, MAX_LISTED_FILES), unlisted } };
}
