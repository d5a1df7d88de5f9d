import { PosternError } from '../base/errors.ts';
import { count, cutShort } from '../base/text.ts';

export const PAGE = 20;
/** About 6,000 tokens. */
export const MAX_TEXT = 24_000;
const MAX_FOLDERS = 8;
const SNIPPET = 200;

const GENERATED = /(^|\/)(vendor|third_party|node_modules|dist|build|generated)\/|\.min\.|[.-]lock\b|\.(map|snap|sum)$/;
const TESTS = /(^|\/)(tests?|__tests__|spec|testdata|fixtures|examples?)\/|[._](test|spec)\.|(^|\/)test_|Tests?\.java$/;
const PROSE = /\.(mdx?|txt|rst|json|ya?ml|toml|xml|html|svg|csv)$/;

/** How far a file is from what a reader usually wants: source, then tests, then prose and data, then generated. */
export function remoteness(path: string): number {
  if (GENERATED.test(path)) return 3;
  return PROSE.test(path) ? 2 : Number(TESTS.test(path));
}

export function byPath(a: { path: string }, b: { path: string }): number {
  return a.path < b.path ? -1 : Number(a.path > b.path);
}

/** Where the amounts lie, by the first folders in which the paths differ. */
export function spread(files: Array<{ path: string; amount: number }>): string {
  let shared = files[0]?.path ?? '';
  for (const { path } of files) {
    while (!path.startsWith(shared) || (shared !== '' && !shared.endsWith('/'))) {
      shared = shared.slice(0, shared.slice(0, -1).lastIndexOf('/') + 1);
    }
  }
  const totals = new Map<string, number>();
  for (const { path, amount } of files) {
    const folder = path.slice(0, path.indexOf('/', shared.length) + 1) || shared || './';
    totals.set(folder, (totals.get(folder) ?? 0) + amount);
  }
  const sorted = [...totals]
    .map(([path, amount]) => ({ path, amount }))
    .sort((a, b) => b.amount - a.amount || byPath(a, b));
  const named = sorted.slice(0, MAX_FOLDERS).map(({ path, amount }) => `${path} ${amount.toLocaleString('en-US')}`);
  const rest = sorted.length - named.length;
  return `By folder: ${[...named, ...(rest > 0 ? [count(rest, 'other')] : [])].join(', ')}`;
}

/** A cursor is a position. Each page is worked out afresh, so none is stale. */
export function offsetOf(cursor: string | undefined, total: number): number {
  if (!cursor) return 0;
  if (/^\d+$/.test(cursor) && Number(cursor) < total) return Number(cursor);
  throw new PosternError('invalid_arguments', 'The cursor does not fit this answer.', 'Call again without it.');
}

/** Totals first, then one page of rows, then the way to the next. */
export function paged(head: string[], rows: string[], offset: number, total: number): string {
  const next = offset + rows.length;
  const more = `\n${(total - next).toLocaleString('en-US')} more. Next cursor: "${next}"`;
  return [...head, '', ...rows, ...(next < total ? [more] : [])].join('\n');
}

/** A line cut to size, around `focus` where that would fall off its end. */
export function snippet(line: string, focus = ''): string {
  const text = line.trim();
  if (text.length <= SNIPPET) return text;
  const at = text.toLowerCase().indexOf(focus.toLowerCase());
  const head = cutShort(text, SNIPPET);
  if (at + focus.length < head.length) return head;
  const near = Math.max(0, at - SNIPPET / 4);
  // The second half of a token is no better known to masking than the first.
  const start = near === 0 ? 0 : near + text.slice(near, at).search(/[^\w+/=.~-]|$/);
  return `${start > 0 ? '…' : ''}${text.length - start > SNIPPET ? cutShort(text.slice(start), SNIPPET) : text.slice(start)}`;
}

/** As many whole lines as fit. A first line that is too long by itself is cut, and says so. */
export function fitting(lines: string[], room = MAX_TEXT): string[] {
  let used = 0;
  const end = lines.findIndex((line) => (used += line.length + 1) > room);
  if (end === 0) return [`${cutShort(lines[0]!, room)} [the line is cut here]`];
  return end === -1 ? lines : lines.slice(0, end);
}
