import { isObject, type JsonObject } from '../../base/json.ts';
import { compileSchema, describeFields, type Validator } from '../../base/schema.ts';
import { oneLine, revealHidden } from '../../base/text.ts';
import type { CallToolResult } from '../../mcp/types.ts';
import type { Redactor } from '../../records/redactor.ts';
import type { Expectations, Miss } from './types.ts';

type Unmet = Omit<Miss, 'line'> & { key: keyof Expectations };

const QUOTED = 300;
const LEAD_IN = 40;

/** Patterns go through the schema checker, whose engine takes linear time. */
export function compilePattern(pattern: string): Promise<Validator> {
  return compileResultSchema({ pattern });
}

export function compileResultSchema(schema: JsonObject): Promise<Validator> {
  return compileSchema(schema, { exact: true });
}

export function textOf({ content }: CallToolResult): string {
  return content.flatMap((block) => (block.type === 'text' ? block.text : [])).join('\n');
}

/** Judges the real result, and quotes only what is masked. */
export async function unmetBy(result: CallToolResult, expect: Expectations, redactor: Redactor): Promise<Unmet[]> {
  const text = textOf(result);
  const quote = (words: string): string => excerpt(redactor.mask(words));
  if (expect.failure) return [{ key: 'failure', message: `Expected the failure ${expect.failure}, but got a result.` }];
  if ((result.isError ?? false) !== (expect.isError ?? false)) {
    const message = result.isError ? 'The tool reported an error' : 'Expected an error, but the tool answered';
    return [{ key: 'isError', message: `${message}: ${quote(text)}.` }];
  }

  const unmet: Unmet[] = [];
  if (expect.text !== undefined && expect.text !== text) {
    const [expected, actual] = [redactor.mask(expect.text), redactor.mask(text)];
    const message = `Expected the text ${excerpt(expected, actual)}, but it is ${excerpt(actual, expected)}.`;
    unmet.push({ key: 'text', message, expected, actual });
  }
  for (const piece of [expect.contains ?? []].flat().filter((wanted) => !text.includes(wanted))) {
    unmet.push({ key: 'contains', message: `Expected the text to contain ${quote(piece)}, but it is ${quote(text)}.` });
  }
  if (expect.matches !== undefined && (await compilePattern(expect.matches))(text).length > 0) {
    const message = `Expected the text to match ${quote(expect.matches)}, but it is ${quote(text)}.`;
    unmet.push({ key: 'matches', message });
  }
  return [...unmet, ...(await unmetStructure(result.structuredContent, expect, redactor))];
}

async function unmetStructure(actual: unknown, expect: Expectations, redactor: Redactor): Promise<Unmet[]> {
  const { structuredContent: expected, schema } = expect;
  if (expected === undefined && !schema) return [];
  if (actual === undefined) {
    return [{ key: schema ? 'schema' : 'structuredContent', message: 'The result has no structuredContent.' }];
  }
  const unmet: Unmet[] = [];
  const path = expected === undefined ? undefined : firstDifference(expected, actual);
  if (path) {
    const [wanted, found] = redactor.maskValue([expected, actual]);
    const partOf = (value: unknown): unknown =>
      path.reduce((parent, key) => (parent as JsonObject | undefined)?.[key], value);
    const at = (value: unknown, other: unknown): string => {
      const [part, rival] = [partOf(value), partOf(other)];
      if (typeof part === 'string') return excerpt(part, typeof rival === 'string' ? rival : '');
      return part === undefined ? 'missing' : oneLine(JSON.stringify(part), 200);
    };
    const place = oneLine(redactor.mask(['structuredContent', ...path].join('.')));
    unmet.push({
      key: 'structuredContent',
      message: `Expected ${place} to be ${at(wanted, found)}, but it is ${at(found, wanted)}.`,
      expected: JSON.stringify(wanted, undefined, 2),
      actual: JSON.stringify(found, undefined, 2),
    });
  }
  const faults = schema ? (await compileResultSchema(schema))(actual) : [];
  if (faults.length > 0) {
    const message = `The structured result does not fit the schema: ${describeFields(faults, 'the whole')}.`;
    unmet.push({ key: 'schema', message: redactor.mask(message) });
  }
  return unmet;
}

/** A text in quotes with its white space spelled out. A long one is shown from near where it parts from `other`. */
function excerpt(text: string, other = ''): string {
  let same = 0;
  while (same < text.length && text[same] === other[same]) same++;
  const start = same < QUOTED - LEAD_IN ? 0 : same - LEAD_IN;
  const shown = `${start > 0 ? '…' : ''}${text.slice(start, start + QUOTED)}${text.length > start + QUOTED ? '…' : ''}`;
  return revealHidden(JSON.stringify(shown));
}

function firstDifference(expected: unknown, actual: unknown): string[] | undefined {
  if (typeof expected !== 'object' || expected === null) return expected === actual ? undefined : [];
  const alike = Array.isArray(expected) ? Array.isArray(actual) && actual.length === expected.length : isObject(actual);
  if (!alike) return [];
  for (const [key, item] of Object.entries(expected)) {
    const below = Object.hasOwn(actual as object, key) ? firstDifference(item, (actual as JsonObject)[key]) : [];
    if (below) return [key, ...below];
  }
  return undefined;
}
