import { basename, dirname } from 'node:path';
import { isObject, jsonSize } from '../base/json.ts';
import { count, oneLine } from '../base/text.ts';
import { messagesOf, stepsOf, type Conversation, type Folded, type Step, type Turn } from './conversation.ts';
import { progressLines, shortPath } from './progress.ts';
import type { TaskState } from './types.ts';

/** Compaction leaves this much of the room filled, so that the next steps need none and a model's cache holds. */
const REFILL = 0.6;
const SHORT = 400;
const OUTLINE_LINES = 12;
const KEPT = { paths: 300, calls: 30, remarks: 10 };
const DECLARATION =
  /^\d+\t {0,4}(export|pub|public|async|def|class|func|fn|function|interface|type|struct|enum|impl)\b/;
const DROPPED = '[Postern dropped';

export type Layer = 'stale results' | 'files' | 'folders' | 'the task' | 'the latest results';

export function sizeOf(conversation: Conversation): number {
  return jsonSize(messagesOf(conversation));
}

/**
 * Brings a conversation under `room` bytes where it can, giving up the least useful things first, and returns the
 * layers that it took. It asks no model, so nothing in what is left was made up.
 */
export function compact(conversation: Conversation, state: TaskState, room: number): Layer[] {
  const goal = room * REFILL;
  const layers: Array<[Layer, number, (excess: number) => void]> = [
    ['stale results', room, () => dropStale(conversation)],
    ['files', goal, (excess) => outlineFiles(conversation, excess)],
    ['folders', goal, (excess) => foldSteps(conversation, state, excess)],
    ['the task', room, () => keepGist(conversation, state)],
    ['the latest results', room, (excess) => cutLatest(conversation, excess)],
  ];
  let size = sizeOf(conversation);
  if (size <= room) return [];
  return layers.flatMap(([layer, limit, apply]) => {
    const before = size;
    if (before <= limit) return [];
    apply(before - limit);
    return (size = sizeOf(conversation)) < before ? [layer] : [];
  });
}

/** A result is stale once the same call was answered again, or the file that it is about has changed. */
function dropStale(conversation: Conversation): void {
  const keys = new Set<string>();
  const changed = new Set<string | undefined>();
  const calls = stepsOf(conversation).flatMap((step) => step.calls);
  for (const { key, path, begun, result } of calls.reverse()) {
    if (!result) continue;
    const why = keys.has(key) ? 'a later call has a newer one' : changed.has(path) && 'the file has changed since';
    if (why && begun === 'harmless' && result.text.length > SHORT) result.text = `${DROPPED} this result: ${why}.]`;
    if (begun) keys.add(key);
    for (const file of result.changed) changed.add(file);
  }
}

/** Oldest first, each result and attachment gives way to its first line and the declarations in it. */
function outlineFiles(conversation: Conversation, excess: number): void {
  for (const turn of earlier(conversation)) {
    if (excess <= 0) return;
    excess -= jsonSize(turn);
    if (turn.kind === 'attachment') turn.text = outline(turn.text);
    for (const call of turn.kind === 'step' ? turn.calls : []) {
      call.args = shortened(call.args);
      if (call.result) call.result.text = outline(call.result.text);
    }
    excess += jsonSize(turn);
  }
}

function outline(text: string): string {
  if (text.length <= SHORT || text.startsWith(DROPPED)) return text;
  const [first = '', ...lines] = text.split('\n');
  const declared = lines.filter((line) => DECLARATION.test(line)).slice(0, OUTLINE_LINES);
  const short = [
    `${DROPPED} all but this outline.]`,
    oneLine(first, 200),
    ...declared.map((line) => oneLine(line, 80)),
  ];
  return short.join('\n').length < text.length ? short.join('\n') : text;
}

function shortened<T>(value: T): T {
  if (typeof value === 'string') return cut(value, SHORT) as T;
  if (Array.isArray(value)) return value.slice(0, 20).map(shortened) as T;
  if (!isObject(value)) return value;
  return Object.fromEntries(Object.entries(value).map(([key, item]) => [key, shortened(item)])) as T;
}

/** The oldest steps give way to one digest of what was done in each folder. The user's words stay. */
function foldSteps(conversation: Conversation, state: TaskState, excess: number): void {
  const { folded } = conversation;
  const gone = new Set<Turn>();
  for (const turn of earlier(conversation)) {
    if (excess <= 0) break;
    if (turn.kind === 'user' || turn.kind === 'place') continue;
    gone.add(turn);
    if (turn.kind !== 'digest') excess -= sizeOf({ turns: [turn], folded });
    if (turn.kind === 'step') fold(turn, folded);
  }
  const last = [...gone].at(-1);
  if (!last) return;
  conversation.turns = conversation.turns.flatMap((turn): Turn[] => {
    if (turn === last) return [{ kind: 'digest', text: digest(folded, state) }];
    return gone.has(turn) || turn.kind === 'digest' ? [] : [turn];
  });
}

function fold({ text, calls }: Step, folded: Folded): void {
  const note = (path: string, changed: boolean): void => {
    const known = folded.paths.find((other) => other.path === path);
    if (known) known.changed ||= changed;
    else folded.paths.push({ path, changed });
  };
  if (text.trim()) folded.remarks.push(oneLine(text, SHORT));
  for (const { tool, args, path, begun, result } of calls) {
    for (const file of result?.changed ?? []) note(file, true);
    if (path && begun === 'harmless' && !result?.isError) note(path, false);
    else if (!result?.changed.length) {
      folded.calls.push(`${tool} ${oneLine(JSON.stringify(args), 100)}: ${result?.isError ? 'error' : 'ok'}`);
    }
  }
  for (const list of ['paths', 'calls', 'remarks'] as const) folded[list].splice(0, folded[list].length - KEPT[list]);
}

function digest({ paths, calls, remarks }: Folded, state: TaskState): string {
  const folders = new Map<string, string[]>();
  for (const { path, changed } of paths) {
    const folder = shortPath(dirname(path), state.folders);
    folders.set(folder, [...(folders.get(folder) ?? []), basename(path) + (changed ? ' (changed)' : '')]);
  }
  const section = (title: string, lines: string[]): string[] => (lines.length > 0 ? [title, ...lines] : []);
  return [
    'Earlier steps were dropped to make room. Read a file again before you rely on it.',
    ...section(
      'Files that you worked with, by folder:',
      [...folders].map(([folder, names]) => `${folder}/: ${names.join(', ')}`),
    ),
    ...section('Other calls:', calls),
    ...section('What you said:', remarks),
    ...section('The task now:', [...progressLines(state), `${count(state.stepsLeft, 'step')} left.`]),
  ].join('\n');
}

/** All that is left is the user's first and latest words, the task's state, and the latest step. */
function keepGist(conversation: Conversation, state: TaskState): void {
  const { turns, folded } = conversation;
  conversation.map = undefined;
  conversation.folded = { paths: [], calls: [], remarks: folded.remarks.slice(-2) };
  const between = turns.filter(({ kind }) => kind === 'user').slice(1, -1);
  for (const turn of between) turn.text = cut(turn.text, SHORT);
  const gone = new Set(between.slice(0, -KEPT.remarks));
  conversation.turns = turns.filter((turn) => !gone.has(turn));
  for (const turn of turns) if (turn.kind === 'digest') turn.text = digest(conversation.folded, state);
}

/** Each of the newest results and attachments loses the same share of its end. */
function cutLatest(conversation: Conversation, excess: number): void {
  const parts = conversation.turns.slice(earlier(conversation).length).flatMap((turn): Array<{ text: string }> => {
    if (turn.kind !== 'step') return turn.kind === 'attachment' ? [turn] : [];
    for (const call of turn.calls) call.args = shortened(call.args);
    return [turn, ...turn.calls.flatMap(({ result }) => result ?? [])];
  });
  const long = parts.filter(({ text }) => text.length > SHORT);
  const share = 1 - excess / long.reduce((bytes, { text }) => bytes + Buffer.byteLength(text), 0);
  for (const part of long) part.text = cut(part.text, Math.max(SHORT, Math.floor(part.text.length * share)));
}

/** The turns before the latest step, whose results the model has already seen. */
function earlier({ turns }: Conversation): Turn[] {
  const latest = turns.findLastIndex(({ kind }) => kind === 'step');
  return turns.slice(0, Math.max(latest, 0));
}

function cut(text: string, length: number): string {
  const note = `\n${DROPPED} the rest, for lack of room.]`;
  // Half of a surrogate pair is not valid text, and some endpoints refuse it.
  return text.length <= length ? text : text.slice(0, length - note.length).replace(/[\ud800-\udbff]$/, '') + note;
}
