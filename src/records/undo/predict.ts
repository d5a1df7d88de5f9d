import { isObject } from '../../base/json.ts';
import type { FileChange } from '../types.ts';
import { intentsOf, isDryRun } from './argumentIntents.ts';
import type { Intent } from './intent.ts';
import { MAX_PREVIEW_BYTES, type Preview, previewOf } from './preview.ts';
import { Unpredictable } from './textEdits.ts';

const MAX_SHOWN_FILES = 200;
const MAX_TOTAL_TEXT = 8 * 1024 ** 2;
/** Processor time for one file, so that a loaded machine previews as much as an idle one. */
const MAX_WORK_MS = 40;
const MAX_FAILED_FILES = 5;
const TOO_LARGE = 'Too large to show.';
const TOO_MANY = 'Not shown, because the call changes too much to preview.';

/**
 * What a call will do to local files, judged by the shape of its arguments. A guess: the server may do otherwise.
 * `resolve` turns a path as the arguments spell it into an absolute one.
 */
export async function predictChanges(
  toolName: string,
  args: unknown,
  resolve: (path: string) => string,
): Promise<FileChange[]> {
  if (!isObject(args)) return [];
  const changes = new Map<string, FileChange>();
  let room = MAX_TOTAL_TEXT;
  let givenUp = 0;
  for (const intent of await intentsOf(toolName, args)) {
    const path = resolve(intent.path);
    const earlier = changes.get(path);
    const spent = room <= 0 || changes.size >= MAX_SHOWN_FILES || givenUp >= MAX_FAILED_FILES;
    const unread = { exists: intent.action !== 'folder', note: TOO_MANY };
    // A patch may come back to a file.
    const current = earlier?.after === undefined ? undefined : { exists: true, text: earlier.after };
    const change = await changeOf(intent, path, spent ? unread : (current ?? (await previewOf(path))), resolve, spent);
    if (!change) continue;
    if (change.note === TOO_MANY) givenUp++;
    room -= (change.before?.length ?? 0) + (change.after?.length ?? 0);
    const kind = earlier && change.kind === 'modify' ? earlier.kind : change.kind;
    changes.set(path, earlier ? { ...change, kind, before: earlier.before } : change);
  }
  return [...changes.values()].map((change) => (isDryRun(args) ? asDryRun(change) : change));
}

async function changeOf(
  intent: Intent,
  path: string,
  { exists, text: before, note }: Preview,
  resolve: (path: string) => string,
  spent: boolean,
): Promise<FileChange | undefined> {
  const change: FileChange = { path, kind: exists ? 'modify' : 'create' };
  if (before !== undefined) change.before = before;
  if (note) change.note = note;
  const missing = 'There is no such file, so the call will probably fail.';
  switch (intent.action) {
    case 'folder':
      return exists ? undefined : { ...change, note: 'A new folder.' };
    case 'delete':
      return { ...change, kind: 'delete', ...(!exists && { note: missing }) };
    case 'write':
      return spent ? change : withAfter(change, intent.text);
    case 'copy': {
      if (spent) return change;
      const source = await previewOf(resolve(intent.from));
      return source.text === undefined ? { ...change, note: source.note ?? missing } : withAfter(change, source.text);
    }
    case 'edit': {
      if (intent.to !== undefined) Object.assign(change, { kind: 'move', movedTo: resolve(intent.to) });
      if (!exists && !intent.fresh) return { ...change, kind: change.movedTo ? 'move' : 'modify', note: missing };
      if (change.movedTo && !spent && (await previewOf(change.movedTo, 0)).exists) {
        change.note = 'The destination already exists. The server may replace it, or refuse.';
      }
      if (note) return change;
      try {
        return withAfter(change, intent.edit?.(before ?? '', newBudget()) ?? before ?? '');
      } catch (error) {
        if (error instanceof Unpredictable) return { ...change, note: error.message };
        throw error;
      }
    }
  }
}

function withAfter(change: FileChange, after: string): FileChange {
  return after.length > MAX_PREVIEW_BYTES ? { ...change, note: TOO_LARGE } : { ...change, after };
}

function asDryRun({ path, before }: FileChange): FileChange {
  const note = 'The arguments ask for a dry run, so the file should stay as it is.';
  return { path, kind: 'modify', before, after: before, note, dryRun: true };
}

function newBudget(): (length?: number) => void {
  const started = performance.now();
  const used = process.cpuUsage();
  return (length = 0) => {
    if (length > MAX_PREVIEW_BYTES * 2) throw new Unpredictable(TOO_LARGE);
    if (performance.now() - started < MAX_WORK_MS) return;
    if (process.cpuUsage(used).user > MAX_WORK_MS * 1000) throw new Unpredictable(TOO_MANY);
  };
}
