import { readFileSync } from 'node:fs';
import { createRequire } from 'node:module';
import { join } from 'node:path';
import { gunzipSync } from 'node:zlib';
import type { Node, Parser } from '@vscode/tree-sitter-wasm';
import { SCOPE_ONLY, type Syntax } from './languages.ts';

export interface Definition {
  name: string;
  kind: string;
  /** From 1. */
  line: number;
  /** The class, type or function that it belongs to. */
  owner?: string;
}

export interface Outline {
  definitions: Definition[];
  /** Every other place where a name stands in code. */
  references: Array<{ name: string; line: number }>;
}

/** Progress reports that a parse may take. It counts work rather than time, so a busy machine gives the same answer. */
const MAX_STEPS = 50_000;
const NAME = /[#$\p{ID_Continue}]+/uy;
/** The fields that lead from a definition to its name, in every grammar. */
const TO_NAME = ['name', 'declarator', 'property', 'key', 'left'];

/** tree-sitter, with each grammar loaded when it is first needed. */
export class Parsers {
  private readonly parsers = new Map<Syntax, Promise<Parser>>();
  private started: Promise<void> | undefined;

  constructor(private readonly folder: string) {}

  /** Resolves to a function, so that a caller can read a file and outline it with no wait between. */
  async for(syntax: Syntax): Promise<(text: string) => Outline | undefined> {
    if (!this.parsers.has(syntax)) this.parsers.set(syntax, this.load(syntax));
    const parser = await this.parsers.get(syntax)!;
    return (text) => {
      let steps = 0;
      const tree = parser.parse(text, null, { progressCallback: () => ++steps > MAX_STEPS });
      if (!tree) {
        parser.reset();
        return undefined;
      }
      try {
        return outline(tree.rootNode, text, syntax);
      } finally {
        tree.delete();
      }
    };
  }

  private async load({ grammar }: Syntax): Promise<Parser> {
    // Its loader does not survive bundling, so the build copies it as it is.
    const loader = join(this.folder, 'tree-sitter.js');
    const { Language, Parser } = createRequire(loader)(loader) as typeof import('@vscode/tree-sitter-wasm');
    await (this.started ??= Parser.init());
    const bytes = gunzipSync(readFileSync(join(this.folder, `${grammar}.wasm.gz`)));
    return new Parser().setLanguage(await Language.load(bytes));
  }
}

function outline(root: Node, text: string, syntax: Syntax): Outline {
  const nameAt = ({ startIndex }: Node): string => {
    NAME.lastIndex = startIndex;
    return NAME.exec(text)?.[0] ?? '';
  };
  const definitions: Definition[] = [];
  const defining = new Set<number>();
  const scopes: Array<{ name: string; end: number }> = [];
  for (const node of root.descendantsOfType(Object.keys(syntax.definitions))) {
    const rule = syntax.definitions[node!.type]!;
    const kind = typeof rule === 'string' ? rule : rule(node!);
    if (!node || !kind) continue;
    while (scopes.length > 0 && scopes.at(-1)!.end <= node.startIndex) scopes.pop();
    const named = kind === SCOPE_ONLY ? { node: typeIn(node.childForFieldName('type')) } : nameOf(node, syntax);
    const name = named?.node && nameAt(named.node);
    if (!named?.node || !name) continue;
    if (kind !== SCOPE_ONLY) {
      const stated = named.scope ?? typeIn(node.childForFieldName('receiver'));
      const owner = stated ? nameAt(stated) : scopes.at(-1)?.name;
      definitions.push({ name, kind, line: named.node.startPosition.row + 1, owner });
      defining.add(named.node.startIndex);
    }
    scopes.push({ name, end: node.endIndex });
  }
  const references = root
    .descendantsOfType(syntax.names)
    .filter((node) => !defining.has(node!.startIndex))
    .map((node) => ({ name: nameAt(node!), line: node!.startPosition.row + 1 }));
  return { definitions, references };
}

function nameOf(definition: Node, { names }: Syntax): { node?: Node; scope?: Node } | undefined {
  let scope: Node | undefined;
  for (let node: Node | null = definition; node;) {
    if (names.includes(node.type)) return { node, scope };
    scope = node.childForFieldName('scope') ?? scope;
    node = inner(node);
  }
  return undefined;
}

function inner(node: Node): Node | null {
  for (const field of TO_NAME) {
    const child = node.childForFieldName(field);
    if (child) return child;
  }
  return /^(reference|parenthesized)_declarator$/.test(node.type) ? node.lastNamedChild : null;
}

/** The type's own name in `*Stack[T]` or `Stack<T>`. */
function typeIn(node: Node | null): Node | undefined {
  return node?.descendantsOfType('type_identifier')[0] ?? undefined;
}
