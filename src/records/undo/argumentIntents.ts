import { isObject, type JsonObject } from '../../base/json.ts';
import { patchPaths } from '../../base/patch/parse.ts';
import { wordsIn } from '../../base/text.ts';
import type { Intent } from './intent.ts';
import { applyEdits, type Budget, type TextEdit, toLineFeeds } from './textEdits.ts';

const PATH = ['path', 'filepath', 'file', 'filename', 'targetfile', 'relativepath', 'absolutepath', 'uri', 'directory'];
const SOURCE = ['source', 'sourcepath', 'src', 'from', 'oldpath', ...PATH];
const DESTINATION = ['destination', 'destinationpath', 'dest', 'dst', 'to', 'newpath', 'target', 'targetpath'];
const CONTENT = ['content', 'contents', 'filetext', 'text', 'data'];
const OLD = ['oldtext', 'oldstring', 'oldstr', 'old', 'search', 'find'];
const NEW = ['newtext', 'newstring', 'newstr', 'new', 'replace', 'replacement'];
const PATCH = ['patch', 'diff', 'unifieddiff', 'input'];

/** The arguments by name, whether they are spelled `file_path`, `filePath` or `file-path`. */
function fieldsOf(args: JsonObject): Map<string, unknown> {
  return new Map(Object.entries(args).map(([name, value]) => [name.replace(/[_-]/g, '').toLowerCase(), value]));
}

function textIn(fields: Map<string, unknown>, names: string[]): string | undefined {
  return names.map((name) => fields.get(name)).find((value) => typeof value === 'string');
}

export function isDryRun(args: JsonObject): boolean {
  return fieldsOf(args).get('dryrun') === true;
}

/** Empty where the arguments have no shape that is known. */
export async function intentsOf(toolName: string, args: JsonObject): Promise<Intent[]> {
  const fields = fieldsOf(args);
  // Some editing tools have one name, and take the verb as an argument.
  const naming = [toolName, textIn(fields, ['command', 'operation', 'action', 'mode'])?.match(/^\w+$/)?.[0]].join(' ');
  const words = new Set(wordsIn(naming));
  const says = (...verbs: string[]): boolean => verbs.some((verb) => words.has(verb));
  const path = textIn(fields, PATH);

  const patch = textIn(fields, PATCH);
  if (patch && (patchPaths(patch).length > 0 || (path && /^@@ /m.test(patch)))) {
    const { patchIntents } = await import('./patchIntents.ts');
    return patchIntents(patch, path);
  }
  const from = textIn(fields, SOURCE);
  const to = textIn(fields, DESTINATION);
  if (from && to && says('move', 'rename', 'mv')) return [{ action: 'edit', path: from, to }];
  if (from && to && says('copy', 'cp')) return [{ action: 'copy', path: to, from }];
  const edit = editOf(fields);
  if (path && edit) return [{ action: 'edit', path, edit }];
  if (says('line', 'lines', 'symbol', 'cell', 'block', 'row', 'rows', 'key', 'section')) return [];

  const paths = [path, fields.get('paths'), fields.get('files')].flat().filter((item) => typeof item === 'string');
  if (says('delete', 'remove', 'rm', 'unlink', 'rmdir', 'trash')) {
    return paths.map((target) => ({ action: 'delete', path: target }));
  }
  if (says('mkdir') || (says('create', 'make') && says('directory', 'folder', 'dir'))) {
    return paths.map((target) => ({ action: 'folder', path: target }));
  }
  if (!says('write', 'create', 'save', 'overwrite', 'put', 'append')) return [];
  const files = fields.get('files');
  const targets = Array.isArray(files) ? files.filter(isObject).map(fieldsOf) : [fields];
  return targets.flatMap((target) => writeOf(target, says('append') || fields.get('append') === true));
}

function writeOf(fields: Map<string, unknown>, append: boolean): Intent[] {
  const path = textIn(fields, PATH);
  const text = textIn(fields, CONTENT);
  if (!path || text === undefined || !/^utf-?8$/i.test(textIn(fields, ['encoding']) ?? 'utf8')) return [];
  return [append ? { action: 'edit', path, fresh: true, edit: (old) => old + text } : { action: 'write', path, text }];
}

function editOf(fields: Map<string, unknown>): ((text: string, budget: Budget) => string) | undefined {
  const list = fields.get('edits');
  const items = Array.isArray(list) ? list.map((item) => fieldsOf(isObject(item) ? item : {})) : [fields];
  const edits: TextEdit[] = [];
  for (const item of items) {
    const [oldText, newText] = [textIn(item, OLD), textIn(item, NEW)];
    if (oldText === undefined || newText === undefined || item.get('regex') === true) return undefined;
    const all = item.get('replaceall') === true || Number(item.get('expectedreplacements')) > 1;
    edits.push({ oldText, newText, all });
  }
  if (!Array.isArray(list) || !items.every((item) => item.has('oldtext'))) {
    return (text, budget) => applyEdits(text, edits, false, budget);
  }
  // The official filesystem server's shape. It turns every CRLF in the file into LF.
  const normal = edits.map((edit) => ({
    ...edit,
    oldText: toLineFeeds(edit.oldText),
    newText: toLineFeeds(edit.newText),
  }));
  return (text, budget) => applyEdits(toLineFeeds(text), normal, true, budget);
}
