import { hashOf } from './columns.ts';
import { BODY_KEY } from './format.ts';
import { LARGE_LINE_BYTES, splitLine } from './frame.ts';
import { type FrameTable, idKey, type Shape } from './frameTable.ts';
import type { Pace } from './pace.ts';
import { type Comparison, STATUSES, type Term } from './query.ts';
import type { Timeline } from './timeline.ts';

type Test = (frame: number) => boolean;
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
  private readonly tests: Test[];
  private readonly texts: Array<{ negated: boolean; pattern: RegExp; inShape: Test }>;

  constructor(
    private readonly timeline: Timeline,
    terms: Term[],
  ) {
    const { table } = timeline;
    this.isVolatile = terms.some(({ key }) => ['status', 'duration', 'finding', 'call', 'trace'].includes(key));
    this.tests = terms.flatMap((term) => {
      if (term.key === 'text') return [];
      const test = fieldTest(table, term);
      return term.negated ? (frame: number) => !test(frame) : test;
    });
    this.texts = terms
      .filter((term): term is TextTerm => term.key === 'text')
      .map(({ negated, text }) => {
        // Inside a JSON string, quotes and backslashes are escaped.
        const pattern = new RegExp([text, JSON.stringify(text).slice(1, -1)].map(literally).join('|'), 'i');
        const inShape = shapeTest(table, (shape) =>
          [shape.server, shape.caller, shape.method, shape.tool].some((name) => pattern.test(name)),
        );
        return { negated, pattern, inShape };
      });
    this.readsBodies = this.texts.length > 0;
  }

  /** Answers at once, unless a large body has to be searched. */
  matches(frame: number, pace: Pace): boolean | Promise<boolean> {
    for (let index = 0; index < this.tests.length; index++) if (!this.tests[index]?.(frame)) return false;
    if (!this.readsBodies) return true;
    if (this.timeline.table.columns.length.get(frame) > LARGE_LINE_BYTES) return this.searchLarge(frame, pace);
    const line = this.timeline.lineNow(frame);
    const whole = line.toString();
    const start = whole.indexOf(BODY_KEY) + BODY_KEY.length;
    const body = whole[start] === '"' ? (splitLine(line)?.bytes.toString() ?? '') : whole.slice(start, -1);
    return this.texts.every(({ negated, pattern, inShape }) => (inShape(frame) || pattern.test(body)) !== negated);
  }

  private async searchLarge(frame: number, pace: Pace): Promise<boolean> {
    const bytes = await this.timeline.bytes(frame);
    for (const { negated, pattern, inShape } of this.texts) {
      let found = inShape(frame);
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
    return (frame) => column.get(frame) > 0 && compare(column.get(frame), amount);
  }
  const { key } = term;
  const values = term.values.map((value) => value.toLowerCase());
  switch (key) {
    case 'id':
    case 'call':
    case 'trace': {
      const wanted = term.values.map(key === 'id' ? idKey : hashOf);
      return (frame) => wanted.includes(columns[key].get(frame));
    }
    case 'status': {
      const hasCode = shapeTest(table, ({ code }) => values.includes(code.toLowerCase()));
      const wanted = [false, ...STATUSES.map((status) => values.includes(status))];
      return (frame) => wanted[columns.status.get(frame)] || hasCode(frame);
    }
    case 'finding':
      return (frame) =>
        columns.findings.get(frame) > 0 &&
        table.findings(frame).some(({ rule, severity }) => ['any', rule, severity].some((one) => values.includes(one)));
    case 'kind':
      if (values.includes('message')) values.push('request', 'response', 'notification');
      return shapeTest(table, ({ kind }) => values.includes(kind));
    default: {
      const globs = values.map((value) => (key === 'method' ? `*${value}*` : value).split('*'));
      return shapeTest(
        table,
        (shape) => shape[key] !== '' && globs.some((glob) => fits(shape[key].toLowerCase(), glob)),
      );
    }
  }
}

/** Judges each shape once, however many frames have it. */
function shapeTest(table: FrameTable, judge: (shape: Shape) => boolean): Test {
  const verdicts: boolean[] = [];
  return (frame) => (verdicts[table.columns.shape.get(frame)] ??= judge(table.shape(frame)));
}

/** Whether the name is these parts with anything between them. It never backtracks. */
function fits(name: string, [first = '', ...parts]: string[]): boolean {
  const last = parts.pop();
  if (last === undefined) return name === first;
  let at = name.startsWith(first) ? first.length : Infinity;
  for (const part of parts)
    at = name.includes(part, at) ? Math.max(at, name.indexOf(part, at)) + part.length : Infinity;
  return at <= name.length - last.length && name.endsWith(last);
}

function literally(text: string): string {
  return text.replace(/[\\^$.*+?()[\]{}|]/g, '\\$&');
}
