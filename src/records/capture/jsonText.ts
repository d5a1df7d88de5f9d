import { findNodeAtLocation, format, parseTree } from 'jsonc-parser';
import { isObject } from '../../base/json.ts';

/** The exact text of one value in a JSON text. */
export function textAt(json: string, path: string[]): string | undefined {
  const root = parseTree(json);
  const node = root && findNodeAtLocation(root, path);
  return node && json.slice(node.offset, node.offset + node.length);
}

/** A message's id as its sender wrote it, even an integer that JavaScript would round. */
export function idText(message: unknown, json: string): string | undefined {
  const id = isObject(message) ? message.id : undefined;
  if (typeof id === 'string') return id;
  if (typeof id !== 'number') return undefined;
  if (Number.isSafeInteger(id)) return String(id);
  const written = [...json.matchAll(/"id"\s*:\s*([-+.\deE]+)/g)].find(([, digits]) => Number(digits) === id);
  return written?.[1] ?? String(id);
}

/** Indents JSON without touching its numbers or escapes. */
export function indent(json: string): string {
  // The library's `applyEdits` copies the whole text for each edit.
  let indented = '';
  let copied = 0;
  for (const { offset, length, content } of format(json, undefined, { tabSize: 2, insertSpaces: true, eol: '\n' })) {
    indented += json.slice(copied, offset) + content;
    copied = offset + length;
  }
  return indented + json.slice(copied);
}
