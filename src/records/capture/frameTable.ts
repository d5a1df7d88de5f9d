import type { Direction } from '../../base/wire.ts';
import { type Finding, finding } from '../findings/rules.ts';
import { Column, hashOf, Interned } from './columns.ts';
import type { FrameKind } from './format.ts';
import { STATUSES, type Status } from './query.ts';

/** What many frames have in common. An absent text is empty. */
export interface Shape {
  kind: Exclude<FrameKind, 'message'> | 'request' | 'response' | 'notification';
  side: 'server' | 'agent';
  dir: Direction | '';
  server: string;
  caller: string;
  method: string;
  tool: string;
  /** An HTTP status, an exit code or signal, or a JSON-RPC error code. */
  code: string;
}

/** A server that invents names without end must not fill the memory. */
const MAX_DISTINCT = 50_000;
const MAX_NAME = 200;

/** Whole numbers stand for themselves, so that they sort. `id:7` then finds both 7 and "7". */
export function idKey(id: string): number {
  return /^(0|[1-9]\d{0,14})$/.test(id) ? Number(id) + 1 : -hashOf(id);
}

/** Ids are shown by their first eight characters, which are random and as good as a hash of all. */
export function callKey(id: string): number {
  return hashOf(id.slice(0, 8).toLowerCase());
}

/** All that filters, sorting and figures need of each frame, by its number. Bodies stay on disk. */
export class FrameTable {
  readonly columns = {
    file: new Column(Uint32Array),
    offset: new Column(Float64Array),
    length: new Column(Uint32Array),
    time: new Column(Float64Array),
    size: new Column(Uint32Array),
    shape: new Column(Uint32Array),
    status: new Column(Uint8Array),
    findings: new Column(Uint32Array),
    /** Equal for frames that repeat each other. 0 never folds. */
    repeat: new Column(Uint32Array),
    /** One more than the number of a request's response, or of the request that another frame belongs to. */
    partner: new Column(Uint32Array),
    id: new Column(Float64Array),
    call: new Column(Float64Array),
    trace: new Column(Float64Array),
    /** Microseconds, without `wait`. 0 where there is none. */
    duration: new Column(Float64Array),
    /** Milliseconds spent waiting for approval. */
    wait: new Column(Uint32Array),
    tokens: new Column(Uint32Array),
  };
  readonly shapes = new Interned<Shape>();
  readonly findingLists = new Interned<Finding[]>();
  /** How many frames have findings. */
  flagged = 0;
  /** One more than the last frame's number. */
  end = 0;
  /** The lowest frame whose status, duration or findings changed since this was last reset. */
  changedFrom = Infinity;

  constructor() {
    this.findingLists.numberOf('', []);
  }

  shape(frame: number): Shape {
    return this.shapes.values[this.columns.shape.get(frame)] as Shape;
  }

  setShape(frame: number, shape: Shape): void {
    const limit = this.shapes.values.length < MAX_DISTINCT ? MAX_NAME : 0;
    if (shape.method.length > limit) shape.method = `${shape.method.slice(0, limit)}…`;
    if (shape.tool.length > limit) shape.tool = `${shape.tool.slice(0, limit)}…`;
    if (shape.code.length > limit) shape.code = `${shape.code.slice(0, limit)}…`;
    const { kind, side, dir, server, caller, method, tool, code } = shape;
    // A burst repeats one shape, and comparing is cheaper than making a key.
    const last = this.shapes.values[this.columns.shape.get(frame - 1)];
    const same = last?.kind === kind && last.method === method && last.dir === dir && last.server === server;
    if (same && last.side === side && last.caller === caller && last.tool === tool && last.code === code) {
      return this.columns.shape.set(frame, this.columns.shape.get(frame - 1));
    }
    const key = `${kind}\0${side}\0${dir}\0${server}\0${caller}\0${method}\0${tool}\0${code}`;
    this.columns.shape.set(frame, this.shapes.numberOf(key, shape));
  }

  status(frame: number): Status | undefined {
    return STATUSES[this.columns.status.get(frame) - 1];
  }

  setStatus(frame: number, status: Status): void {
    this.columns.status.set(frame, STATUSES.indexOf(status) + 1);
    this.changedFrom = Math.min(this.changedFrom, frame);
  }

  partner(frame: number): number | undefined {
    const partner = this.columns.partner.get(frame);
    return partner === 0 ? undefined : partner - 1;
  }

  durationMs(frame: number): number | undefined {
    const micros = this.columns.duration.get(frame);
    return micros === 0 ? undefined : micros / 1000;
  }

  setDuration(frame: number, ms: number): void {
    this.columns.duration.set(frame, Math.max(1, Math.round(ms * 1000)));
  }

  findings(frame: number): Finding[] {
    return this.findingLists.values[this.columns.findings.get(frame)] ?? [];
  }

  addFinding(frame: number, found: Finding | undefined): void {
    if (!found) return;
    const earlier = this.findings(frame);
    if (earlier.some(({ rule }) => rule === found.rule)) return;
    const roomy = this.findingLists.values.length < MAX_DISTINCT;
    const list = [
      ...earlier,
      roomy ? found : finding(found.rule, 'There are too many findings to keep their details.'),
    ];
    const key = list.map(({ rule, message }) => rule + message).join('\0');
    this.columns.findings.set(frame, this.findingLists.numberOf(key, list));
    this.changedFrom = Math.min(this.changedFrom, frame);
    if (earlier.length === 0) this.flagged++;
  }

  forgetBefore(frame: number): void {
    for (const column of Object.values(this.columns)) column.forgetBefore(frame);
  }
}
