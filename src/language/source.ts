import type { Node } from 'jsonc-parser';
import { type Diagnostic, DiagnosticSeverity, Range } from 'vscode-languageserver/node';
import type { TextDocument } from 'vscode-languageserver-textdocument';
import { isObject, type JsonObject, valueAt } from '../base/json.ts';
import { revealHidden } from '../base/text.ts';
import { descend, type JsonPath, memberOf, type ParsedJsonc, parseJsonc, parseJsoncTree } from '../config/jsonc.ts';
import { faultsIn } from '../config/jsoncFaults.ts';
import type { OwnFile } from './files.ts';

export const { Error: ERROR, Warning: WARNING, Information: NOTE } = DiagnosticSeverity;

export interface Finding {
  code: string;
  severity: DiagnosticSeverity;
  message: string;
  /** New text for the marked range, or a command of the editor's. */
  fix?: { title: string } & ({ newText: string } | { command: string; target: unknown });
}

/** One version of an open file, read as the host reads it. */
export class Source {
  readonly text: string;
  readonly parsed: ParsedJsonc;
  private readonly root: Node | undefined;

  constructor(
    readonly document: TextDocument,
    readonly own: OwnFile,
  ) {
    this.text = document.getText();
    this.parsed = parseJsonc(this.text);
    this.root = this.parsed.value === undefined ? undefined : parseJsoncTree(this.text);
  }

  /** The objects in a top-level list or map, each with its path. */
  entries(key: string): Array<[path: JsonPath, entry: JsonObject]> {
    const all = valueAt(this.parsed.value, [key]);
    const members: Array<[string | number, unknown]> = Array.isArray(all)
      ? [...all.entries()]
      : Object.entries(isObject(all) ? all : {});
    return members.flatMap(([step, entry]) =>
      isObject(entry) ? [[[key, step], entry] as [JsonPath, JsonObject]] : [],
    );
  }

  /** Whether the editor's own JSON support, which has the same schema, finds nothing to say. */
  async fits(schema: object): Promise<boolean> {
    return this.parsed.errors.length === 0 && (await faultsIn(this.parsed, schema, '')).length === 0;
  }

  /** A plain value itself. For an object, a list or a missing value, the nearest key or else the opening bracket. */
  rangeOf(path: JsonPath, part?: 'key'): Range {
    const node = descend(this.root, path).at(-1);
    if (!node) return Range.create(0, 0, 0, 0);
    const key = memberOf(node) === node ? undefined : memberOf(node).children?.[0];
    const { offset, length } =
      (part || node.children ? key : undefined) ?? (node.children ? { offset: node.offset, length: 1 } : node);
    return Range.create(this.document.positionAt(offset), this.document.positionAt(offset + length));
  }

  lineRange(line: number): Range {
    const text = this.document.getText(Range.create(line - 1, 0, line, 0)).trimEnd();
    return Range.create(line - 1, text.length - text.trimStart().length, line - 1, text.length);
  }
}

export function diagnostic(range: Range, { code, severity, message, fix }: Finding): Diagnostic {
  return { range, code, severity, message: revealHidden(message), source: 'Postern', ...(fix && { data: fix }) };
}
