import { compileSchema, describeFields } from '../base/schema.ts';
import type { JsonPath, ParsedJsonc, SyntaxProblem } from './jsonc.ts';

/** Nobody types keys this deep, and the search must not run out of stack. */
const MAX_DEPTH = 100;

/** Where a file of ours breaks its schema or gives a key twice. `whole` is what a message calls the file. */
export async function faultsIn(parsed: ParsedJsonc, schema: object, whole: string): Promise<SyntaxProblem[]> {
  const misfits = (await compileSchema(schema))(parsed.value).map((fault) => ({
    path: segmentsOf(fault.path),
    message: `${describeFields([fault], whole)}.`,
  }));
  return [...misfits, ...repeatedKeys(parsed, parsed.value, [])].map(({ path, message }) => ({
    line: parsed.lineOf(path),
    message,
  }));
}

export function repeatedKeyIn(parsed: ParsedJsonc): SyntaxProblem | undefined {
  const [first] = repeatedKeys(parsed, parsed.value, []);
  return first && { line: parsed.lineOf(first.path), message: first.message };
}

// JSON keeps the last of two equal keys, and the first may have held a deny or an expectation.
function repeatedKeys(parsed: ParsedJsonc, value: unknown, path: JsonPath): Array<{ path: JsonPath; message: string }> {
  if (typeof value !== 'object' || value === null || path.length > MAX_DEPTH) return [];
  const children: Array<[string | number, unknown]> = Array.isArray(value)
    ? [...value.entries()]
    : Object.entries(value);
  return [
    ...parsed.repeatedKeys(path).map((key) => ({ path: [...path, key], message: `"${key}" is given twice.` })),
    ...children.flatMap(([key, child]) => repeatedKeys(parsed, child, [...path, key])),
  ];
}

/** A JSON Pointer as a path. */
export function segmentsOf(pointer: string): JsonPath {
  return pointer
    .split('/')
    .slice(1)
    .map((part) => (/^\d+$/.test(part) ? Number(part) : part.replaceAll('~1', '/').replaceAll('~0', '~')));
}
