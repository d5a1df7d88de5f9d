import type { Node } from 'jsonc-parser';
import { PosternError } from '../base/errors.ts';
import { descend, type JsonPath, memberOf, parseJsoncTree } from './jsonc.ts';

export interface JsonEdit {
  /** Missing parents are made. In an array, -1 or an index past the end appends. */
  path: JsonPath;
  /** `undefined` removes. */
  value: unknown;
  /** In an array: put the value before the item at the index, and not in its place. */
  insert?: boolean;
}

interface Layout {
  eol: string;
  step: string;
}

const COMMA_AFTER_TRIVIA = /(?:\s|\/\/[^\r\n]*(?![^\r\n])|\/\*(?:[^*]|\*(?!\/))*\*\/)*,/y;

/**
 * Applies edits, in order, to text that parses. Every byte outside the changed values stays, which jsonc-parser's
 * own `modify` does not promise: it drops the comments beside a removed key and reformats the neighbours.
 */
export function applyJsonEdits(text: string, edits: JsonEdit[]): string {
  const layout = { eol: /\r\n?|\n/.exec(text)?.[0] ?? '\n', step: /^[ \t]+(?=")/m.exec(text)?.[0] ?? '  ' };
  return edits.reduce((current, edit) => applyEdit(current, edit, layout), text);
}

function applyEdit(text: string, edit: JsonEdit, layout: Layout): string {
  const { path, value } = edit;
  const nodes = descend(parseJsoncTree(text), path);
  const node = nodes.at(-1);
  const exists = nodes.length > path.length;
  if (value === undefined) {
    if (!exists || !node?.parent) return text;
    const rest = remove(text, memberOf(node));
    // A key may be there twice, and the hidden one would come back to life.
    return node.parent.type === 'property' ? applyEdit(rest, edit, layout) : rest;
  }
  if (!node) {
    const lead = /^\uFEFF?$|[\r\n]$/.test(text) ? text : text + layout.eol;
    return lead + print(nest(path, value), '', layout) + layout.eol;
  }
  const indent = indentAt(text, node.offset);
  if (exists && edit.insert && node.parent?.type === 'array') {
    const item = startsLine(text, node.offset)
      ? `${print(value, indent, layout)},${layout.eol}${indent}`
      : `${JSON.stringify(value)}, `;
    return splice(text, node.offset, node.offset, item);
  }
  const [step, ...below] = path.slice(nodes.length - 1);
  if (step === undefined || node.type === 'null') {
    return splice(text, node.offset, endOf(node), print(nest(path.slice(nodes.length - 1), value), indent, layout));
  }
  const wanted = typeof step === 'number' ? 'array' : 'object';
  if (node.type !== wanted) {
    const where = nodes.length > 1 ? `"${path.slice(0, nodes.length - 1).join('.')}"` : 'The file';
    throw new PosternError('invalid_config', `${where} must be an ${wanted}.`, 'Correct it, then try again.');
  }
  return append(text, node, typeof step === 'string' ? `${JSON.stringify(step)}: ` : '', nest(below, value), layout);
}

function append(text: string, parent: Node, key: string, value: unknown, layout: Layout): string {
  const last = parent.children?.at(-1);
  if (last && !/[\r\n]/.test(text.slice(parent.offset, last.offset))) {
    return splice(text, endOf(last), endOf(last), `, ${key}${JSON.stringify(value)}`);
  }
  const close = endOf(parent) - 1;
  // After any comment that ends the last line, so that it stays with the line it speaks of.
  const at = text.slice(0, close).trimEnd().length;
  const outer = indentAt(text, parent.offset);
  const indent = last ? indentAt(text, last.offset) : outer + layout.step;
  const trailingComma = last !== undefined && commaAfter(text, last) !== undefined;
  const gap = /[\r\n]/.test(text.slice(at, close)) ? text.slice(at, close) : layout.eol + outer;
  const member = `${layout.eol}${indent}${key}${print(value, indent, layout)}${trailingComma ? ',' : ''}`;
  const added = splice(text, at, close, member + gap);
  return last && !trailingComma ? splice(added, endOf(last), endOf(last), ',') : added;
}

function remove(text: string, member: Node): string {
  const siblings = member.parent?.children ?? [];
  const previous = siblings[siblings.indexOf(member) - 1];
  const own = commaAfter(text, member);
  if (own !== undefined) return cut(splice(text, own, own + 1, ''), member.offset, endOf(member));
  const rest = cut(text, member.offset, endOf(member));
  const before = previous && commaAfter(text, previous);
  return before === undefined ? rest : splice(rest, before, before + 1, '');
}

/** Removes a range, and its line if nothing else is on it. */
function cut(text: string, from: number, to: number): string {
  const [after = '', eol] = /^[ \t]*(\r\n?|\n)?/.exec(text.slice(to)) ?? [];
  if (eol && startsLine(text, from)) return splice(text, lineStart(text, from), to + after.length, '');
  return splice(text, from, eol ? to : to + after.length, '');
}

function commaAfter(text: string, node: Node): number | undefined {
  COMMA_AFTER_TRIVIA.lastIndex = endOf(node);
  return COMMA_AFTER_TRIVIA.test(text) ? COMMA_AFTER_TRIVIA.lastIndex - 1 : undefined;
}

function nest(path: JsonPath, value: unknown): unknown {
  return path.reduceRight((inner, step) => (typeof step === 'number' ? [inner] : { [step]: inner }), value);
}

function print(value: unknown, indent: string, { eol, step }: Layout): string {
  return JSON.stringify(value, undefined, step).replaceAll('\n', eol + indent);
}

function lineStart(text: string, offset: number): number {
  let start = offset;
  while (start > 0 && text[start - 1] !== '\n' && text[start - 1] !== '\r') start--;
  return start;
}

function indentAt(text: string, offset: number): string {
  return /^[ \t]*/.exec(text.slice(lineStart(text, offset), offset))?.[0] ?? '';
}

function startsLine(text: string, offset: number): boolean {
  return lineStart(text, offset) + indentAt(text, offset).length === offset;
}

function endOf(node: Node): number {
  return node.offset + node.length;
}

function splice(text: string, from: number, to: number, insert: string): string {
  return text.slice(0, from) + insert + text.slice(to);
}
