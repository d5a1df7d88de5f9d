import { type Node, type ParseError, parseTree, printParseErrorCode } from 'jsonc-parser';

export type JsonPath = Array<string | number>;

export interface SyntaxProblem {
  line: number;
  message: string;
}

export interface ParsedJsonc {
  /** With `errors`, what could be made out around them. `undefined` for a file with nothing but comments. */
  value: unknown;
  errors: SyntaxProblem[];
  /** The line of the value's key, or of the nearest parent that exists. */
  lineOf(path: JsonPath): number;
  /** The first error within the value. */
  errorIn(path: JsonPath): SyntaxProblem | undefined;
  /** The keys that the object has more than once. The last of each counts. */
  repeatedKeys(path: JsonPath): string[];
}

const CAUSES: Record<string, string> = {
  InvalidSymbol: 'Text must be in straight double quotes (").',
  InvalidNumberFormat: 'This is not a valid number.',
  PropertyNameExpected: 'A key in double quotes is expected here.',
  ValueExpected: 'A value is missing.',
  ColonExpected: 'A colon is missing after the key.',
  CommaExpected: 'A comma is missing before this.',
  CloseBraceExpected: 'A closing } is missing.',
  CloseBracketExpected: 'A closing ] is missing.',
  EndOfFileExpected: 'There is more text after the end. Check that the braces match.',
  UnexpectedEndOfComment: 'A comment is not closed.',
  UnexpectedEndOfString: 'A closing quote is missing.',
  UnexpectedEndOfNumber: 'This is not a valid number.',
  InvalidUnicode: 'A backslash must be doubled (\\\\), or use / in paths.',
  InvalidEscapeCharacter: 'A backslash must be doubled (\\\\), or use / in paths.',
  InvalidCharacter: 'A tab or control character in quotes must be escaped.',
};

/** Reads JSON with comments and trailing commas. It never throws, and its messages never quote the text. */
export function parseJsonc(text: string): ParsedJsonc {
  const lineAt = lineFinder(text);
  const found: ParseError[] = [];
  let root: Node | undefined;
  let value: unknown;
  let errors: Array<SyntaxProblem & { offset: number }>;
  try {
    root = parseJsoncTree(text, found);
    value = root && valueOf(root, text);
    errors = found.map((error) => ({
      offset: error.offset,
      line: lineAt(error.offset),
      message: causeOf(text, error),
    }));
  } catch {
    root = undefined;
    errors = [{ offset: 0, line: 1, message: 'The file is nested too deeply.' }];
  }
  const plain = ({ line, message }: SyntaxProblem): SyntaxProblem => ({ line, message });
  return {
    value,
    // One slip sets off several errors on its line.
    errors: errors.filter(({ line }, index) => line !== errors[index - 1]?.line).map(plain),
    lineOf(path) {
      const node = descend(root, path).at(-1);
      return node ? lineAt(memberOf(node).offset) : 1;
    },
    errorIn(path) {
      const node = errors.length > 0 ? descend(root, path)[path.length] : undefined;
      if (!node) return undefined;
      // A value that reaches the end of a cut-off text may have lost members, such as a server's sandbox.
      const end = node.offset + node.length;
      const error = errors.find(({ offset }) => offset >= node.offset && (offset < end || end === text.length));
      return error && plain(error);
    },
    repeatedKeys(path) {
      const node = descend(root, path)[path.length];
      if (node?.type !== 'object') return [];
      return (node.children ?? []).flatMap(({ children: [key, item] = [] }) =>
        item && childOf(node, key?.value as string) !== item ? [key?.value as string] : [],
      );
    },
  };
}

export function parseJsoncTree(text: string, errors: ParseError[] = []): Node | undefined {
  return parseTree(text.replace(/^\uFEFF/, ' '), errors, { allowTrailingComma: true, allowEmptyContent: true });
}

/** The root and each node on the way down `path`, as far as they exist. */
export function descend(root: Node | undefined, path: JsonPath): Node[] {
  const nodes: Node[] = [];
  for (let node = root; node;) {
    const step = path[nodes.length];
    nodes.push(node);
    node = step === undefined ? undefined : childOf(node, step);
  }
  return nodes;
}

/** A value together with its key, where it has one. */
export function memberOf(node: Node): Node {
  return node.parent?.type === 'property' ? node.parent : node;
}

const membersByKey = new WeakMap<Node, Map<string, Node>>();

function membersOf(node: Node): Map<string, Node> {
  let members = membersByKey.get(node);
  if (!members) {
    membersByKey.set(node, (members = new Map()));
    for (const { children: [key, item] = [] } of node.children ?? []) if (item) members.set(key?.value as string, item);
  }
  return members;
}

function childOf(node: Node, step: string | number): Node | undefined {
  if (typeof step === 'number') return node.type === 'array' ? node.children?.[step] : undefined;
  return node.type === 'object' ? membersOf(node).get(step) : undefined;
}

const origins = new WeakMap<object, { node: Node; text: string }>();

function valueOf(node: Node, text: string): unknown {
  if (node.type !== 'array' && node.type !== 'object') return node.value;
  const value = mapChildren(node, (child) => valueOf(child, text));
  if (node.children?.some((child) => (child.children?.[1] ?? child).type === 'number'))
    origins.set(value, { node, text });
  return value;
}

/** A parsed list or object with each of its numbers as the text that was typed, since `3.10` is not `3.1` to a program. */
export function withNumbersAsTyped(parsed: unknown): unknown {
  const origin = origins.get(parsed as object);
  if (!origin) return parsed;
  const { node, text } = origin;
  return mapChildren(node, (child) =>
    child.type === 'number' ? text.slice(child.offset, child.offset + child.length) : valueOf(child, text),
  );
}

// Object.fromEntries makes `__proto__` an ordinary key, as JSON.parse does.
function mapChildren(node: Node, change: (child: Node) => unknown): object {
  if (node.type === 'array') return (node.children ?? []).map(change);
  return Object.fromEntries(Array.from(membersOf(node), ([key, item]) => [key, change(item)]));
}

function causeOf(text: string, { error, offset, length }: ParseError): string {
  const code = printParseErrorCode(error);
  if (offset === text.length) return 'The text ends before a closing } or ]. It may be cut off.';
  if (text.startsWith('```', offset)) return 'Remove the ``` lines, which belong to Markdown.';
  const odd = code === 'InvalidSymbol' && /^[^!-~]/u.exec(text.slice(offset, offset + length))?.[0];
  if (!odd || /[‘’“”\p{L}]/u.test(odd)) return CAUSES[code] ?? 'This is not valid JSON.';
  const point = odd.codePointAt(0)?.toString(16).toUpperCase().padStart(4, '0');
  return `The character U+${point} is not allowed outside quotes. Retype the spaces and punctuation on this line.`;
}

function lineFinder(text: string): (offset: number) => number {
  let ends: number[] | undefined;
  return (offset) => {
    ends ??= Array.from(text.matchAll(/\r\n?|\n/g), ({ index }) => index);
    let [low, high] = [0, ends.length];
    while (low < high) {
      const middle = (low + high) >>> 1;
      if ((ends[middle] ?? Infinity) < offset) low = middle + 1;
      else high = middle;
    }
    return low + 1;
  };
}
