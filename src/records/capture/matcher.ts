import type { Pace } from '../../base/pace.ts';
import type { Finding } from '../findings/rules.ts';
import { fitsParts } from '../wildcard.ts';
import { type Column, hashOf, PAGE_SIZE } from './columns.ts';
import { BODY_KEY } from './format.ts';
import { LARGE_LINE_BYTES, splitLine } from './frame.ts';
import { callKey, type FrameTable, idKey, type Shape } from './frameTable.ts';
import { type Comparison, STATUSES, type Term } from './query.ts';
import type { Timeline } from './timeline.ts';

type Judge = (value: number) => boolean;
/** A frame passes when its value in any of these columns does. */
type Test = Array<[Column, Judge]>;
type TextTerm = Extract<Term, { key: 'text' }>;

const COMPARE: Record<Comparison, (a: number, b: number) => boolean> = {
  '>': (a, b) => a > b,
  '>=': (a, b) => a >= b,
  '<': (a, b) => a < b,
  '<=': (a, b) => a <= b,
  '=': (a, b) => a === b,
};

/** A query, ready to be put to the frames of one timeline. */
export class Matcher {
  /** Whether a frame's verdict can change after it was indexed. */
  readonly isVolatile: boolean;
  readonly readsBodies: boolean;
  private readonly tests: Array<{ negated: boolean; test: Test }>;
  private readonly marks = new Uint8Array(PAGE_SIZE);
  private readonly kept = new Uint8Array(PAGE_SIZE);
  private readonly texts: Array<{ negated: boolean; pattern: RegExp; inShape: Judge }>;

  constructor(
    private readonly timeline: Timeline,
    terms: Term[],
  ) {
    const { table } = timeline;
    this.isVolatile = terms.some(({ key }) => ['status', 'duration', 'finding', 'call', 'trace'].includes(key));
    this.tests = terms.flatMap((term) =>
      term.key === 'text' ? [] : { negated: term.negated, test: fieldTest(table, term) },
    );
    this.texts = terms
      .filter((term): term is TextTerm => term.key === 'text')
      .map(({ negated, text }) => {
        const pattern = new RegExp(`${literally(text)}|${text.replace(/[^\w ]/g, inJson)}`, 'i');
        const inShape = shapeJudge(table, (shape) =>
          [shape.server, shape.caller, shape.method, shape.tool].some((name) => pattern.test(name)),
        );
        return { negated, pattern, inShape };
      });
    this.readsBodies = this.texts.length > 0;
  }

  /** A 1 for each frame that meets the field terms, from `from` up to `end` or the end of its page. Until the next call. */
  sift(from: number, end: number): Uint8Array {
    const length = Math.min(end - from, PAGE_SIZE - (from % PAGE_SIZE));
    const kept = this.kept.subarray(0, length).fill(1);
    for (const { negated, test } of this.tests) {
      const marks = this.marks.subarray(0, length).fill(0);
      for (const [column, passes] of test) column.mark(from, marks, passes);
      for (let at = 0, flip = Number(negated); at < length; at++) kept[at]! &= marks[at]! ^ flip;
    }
    return kept;
  }

  /** Whether a frame meets the text terms. Answers at once, unless a large body has to be searched. */
  search(frame: number, pace: Pace): boolean | Promise<boolean> {
    const shape = this.timeline.table.columns.shape.get(frame);
    if (this.timeline.table.columns.length.get(frame) > LARGE_LINE_BYTES) return this.searchLarge(frame, shape, pace);
    const line = this.timeline.lineNow(frame);
    const whole = line.toString();
    const start = whole.indexOf(BODY_KEY) + BODY_KEY.length;
    const body = whole[start] === '"' ? (splitLine(line)?.bytes.toString() ?? '') : whole.slice(start, -1);
    return this.texts.every(({ negated, pattern, inShape }) => (inShape(shape) || pattern.test(body)) !== negated);
  }

  private async searchLarge(frame: number, shape: number, pace: Pace): Promise<boolean> {
    const bytes = await this.timeline.bytes(frame);
    for (const { negated, pattern, inShape } of this.texts) {
      let found = inShape(shape);
      for (let start = 0; !found && start < bytes.length; start += LARGE_LINE_BYTES) {
        found = pattern.test(bytes.toString('utf8', start, start + LARGE_LINE_BYTES + pattern.source.length * 4));
        if (pace.isDue) await pace.rest();
      }
      if (found === negated) return false;
    }
    return true;
  }
}

function fieldTest(table: FrameTable, term: Exclude<Term, TextTerm>): Test {
  const { columns } = table;
  if ('amount' in term) {
    const compare = COMPARE[term.comparison];
    const [column, amount] = term.key === 'size' ? [columns.size, term.amount] : [columns.duration, term.amount * 1000];
    return [[column, (value) => value > 0 && compare(value, amount)]];
  }
  const { key } = term;
  const values = term.values.map((value) => value.toLowerCase());
  switch (key) {
    case 'id':
    case 'call':
    case 'trace': {
      const wanted = term.values.map({ id: idKey, call: callKey, trace: hashOf }[key]);
      return [[columns[key], (value) => wanted.includes(value)]];
    }
    case 'status': {
      const hasCode = shapeTest(table, ({ code }) => values.includes(code.toLowerCase()));
      const wanted = [false, ...STATUSES.map((status) => values.includes(status))];
      return [[columns.status, (status) => wanted[status] === true], ...hasCode];
    }
    case 'finding': {
      const isWanted = ({ rule, severity }: Finding): boolean =>
        ['any', rule, severity].some((one) => values.includes(one));
      return [[columns.findings, (list) => table.findingLists.values[list]?.some(isWanted) === true]];
    }
    case 'kind':
      if (values.includes('message')) values.push('request', 'response', 'notification');
      return shapeTest(table, ({ kind }) => values.includes(kind));
    default: {
      const globs = values.map((value) => (key === 'method' ? `*${value}*` : value).split('*'));
      return shapeTest(
        table,
        (shape) => shape[key] !== '' && globs.some((glob) => fitsParts(shape[key].toLowerCase(), glob)),
      );
    }
  }
}

function shapeTest(table: FrameTable, judge: (shape: Shape) => boolean): Test {
  return [[table.columns.shape, shapeJudge(table, judge)]];
}

/** Judges each shape once, however many frames have it. */
function shapeJudge({ shapes }: FrameTable, judge: (shape: Shape) => boolean): Judge {
  const verdicts: boolean[] = [];
  return (shape) => (verdicts[shape] ??= judge(shapes.values[shape] as Shape));
}

function literally(text: string): string {
  return text.replace(/[\\^$.*+?()[\]{}|]/g, '\\$&');
}

/** Each way to write a character in a JSON string. Python escapes `é`, Go escapes `<`, and PHP escapes `/`. */
function inJson(character: string): string {
  const escapes = [character.toLowerCase(), character.toUpperCase()]
    .filter((cased) => cased.length === 1)
    .map((cased) => `\\u${cased.charCodeAt(0).toString(16).padStart(4, '0')}`);
  const plain =
    character === '/' ? ['/', '\\/'] : [character < '\x7f' ? JSON.stringify(character).slice(1, -1) : character];
  return `(?:${[...new Set([...plain, ...escapes])].map(literally).join('|')})`;
}
