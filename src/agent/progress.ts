import { relative } from 'node:path';
import { isWithin } from '../base/realPath.ts';
import { count, oneLine } from '../base/text.ts';
import type { Effect, FileChange } from '../records/types.ts';
import type { UndoStore } from '../records/undo/store.ts';
import type { CheckOutcome, TaskState } from './types.ts';

const MAX_FILES = 1000;
const MAX_CHECKS = 20;
const MAX_NAMED = 20;

/** The built-in server's tools that run a project's own commands. */
export const CHECK_TOOLS = ['run_linter', 'compile_check', 'run_tests', 'run_test_case'];

/** What a call changed, with a move as its two ends. An effect names only a move's start, and a kill leaves none. */
export async function filesChangedBy(
  { id, effect }: { id: string; effect?: Effect },
  undo: UndoStore,
): Promise<Effect['changed']> {
  if (effect && effect.changed.every(({ kind }) => kind !== 'move')) return effect.changed;
  const kept = await undo.netChanges([id]).catch(() => []);
  const changes: FileChange[] = kept.length > 0 ? kept : (effect?.changed ?? []);
  return changes.flatMap(({ path, kind, movedTo }): Effect['changed'] => {
    if (!movedTo) return [{ path, kind }];
    return [
      { path, kind: 'delete' },
      { path: movedTo, kind: 'create' },
    ];
  });
}

export function withChanges(state: TaskState, changed: Effect['changed']): Partial<TaskState> {
  const files = new Map(state.filesChanged.map(({ path, kind }) => [path, kind]));
  for (const { path, kind } of changed) {
    const earlier = files.get(path);
    if (earlier === 'create' && kind === 'delete') files.delete(path);
    else if (earlier !== 'create') files.set(path, earlier === 'delete' && kind === 'create' ? 'modify' : kind);
  }
  return {
    filesChanged: [...files].slice(-MAX_FILES).map(([path, kind]) => ({ path, kind })),
    checks: state.checks.map((check) => ({ ...check, stale: true })),
  };
}

/** A check's answer is its verdict, its failures and its output, in paragraphs. A page of an earlier run has no verdict. */
export function withCheck({ checks }: TaskState, name: string, answer: string): Partial<TaskState> {
  const [head = ''] = answer.split('\n\n', 1);
  if (!/^(Passed|Failed) /.test(head)) return {};
  const accounts = /\n\nFailures.*:\n([^]*?)\n\n(?:The last \d+ of |Output:)/.exec(answer)?.[1]?.split('\n\n') ?? [];
  const check: CheckOutcome = {
    name,
    passed: head.startsWith('Passed'),
    summary: oneLine(head.replaceAll('\n', '; '), 300),
    failures: accounts.slice(0, MAX_NAMED).map((account) => oneLine(account.split('\n', 1)[0]!)),
    stale: false,
  };
  return { checks: [...checks.filter((other) => other.name !== name), check].slice(-MAX_CHECKS) };
}

export function shortPath(path: string, [folder]: string[]): string {
  return folder && isWithin(path, folder) ? relative(folder, path) || '.' : path;
}

/** The files and the checks, in words that suit both the model and the user. */
export function progressLines({ filesChanged, checks, folders }: TaskState): string[] {
  const named = filesChanged.slice(-MAX_NAMED).map(({ path, kind }) => `${shortPath(path, folders)} (${kind})`);
  const more = filesChanged.length > MAX_NAMED ? ' and more' : '';
  const changed = `${count(filesChanged.length, 'file')} changed: ${oneLine(named.join(', '), 2000)}${more}`;
  return [
    ...(named.length > 0 ? [changed] : []),
    ...checks.flatMap(({ name, summary, failures, stale }) => [
      `${name}${stale ? ', before the last change' : ''}: ${summary}`,
      ...failures.map((failure) => `  ${failure}`),
    ]),
    ...(named.length > 0 && checks.every(({ stale }) => stale) ? ['No check has run since the last change.'] : []),
  ];
}
