import { basename, dirname } from 'node:path';
import * as vscode from 'vscode';
import { count, formatBytes, formatDuration } from '../../base/text.ts';
import { isPlanRecord } from '../../host/plans/words.ts';
import { STAGE_WORDS } from '../../records/live.ts';
import type { AuditEntry, Effect, FileChange } from '../../records/types.ts';
import type { CheckpointState } from '../../records/undo/shelf.ts';
import { ERROR, WARNING } from '../colors.ts';
import { dateAndTime, type Row, Tooltip } from '../rows.ts';

export type CallRow = Row & { entry: AuditEntry };
export type FileRow = CallRow & { path: string };

const OUTCOMES: Record<AuditEntry['outcome'], Pick<Row, 'icon' | 'color'> & { words: string }> = {
  ok: { icon: 'pass', color: 'testing.iconPassed', words: 'Succeeded' },
  error: { icon: 'error', color: ERROR, words: 'The tool reported an error' },
  failed: { icon: 'error', color: ERROR, words: 'Failed' },
  refused: { icon: 'circle-slash', color: ERROR, words: 'Refused' },
  cancelled: { icon: 'stop-circle', words: 'Cancelled' },
  unknown: { icon: 'question', color: WARNING, words: 'Never answered, so it may or may not have run' },
  queued: { icon: 'inbox', words: 'Queued in the outbox' },
  pending: { icon: 'loading~spin', words: 'Running' },
};

const FLAGS: Record<NonNullable<Effect['flag']>, { short: string; words: string }> = {
  'no-change': { short: 'changed nothing', words: 'It reported success, but changed none of the files that it named.' },
  differs: { short: 'not as predicted', words: 'It changed files in another way than its arguments predicted.' },
};

export const KINDS: Record<FileChange['kind'], Pick<Row, 'icon' | 'color'> & { word: string }> = {
  create: { icon: 'diff-added', color: 'charts.green', word: 'created' },
  modify: { icon: 'diff-modified', color: 'charts.blue', word: 'modified' },
  delete: { icon: 'diff-removed', color: 'charts.red', word: 'deleted' },
  move: { icon: 'diff-renamed', color: 'charts.blue', word: 'moved' },
};

export function callRow(entry: AuditEntry, state: CheckpointState | undefined): CallRow {
  const { id, time, caller, server, tool, outcome, effect, undoes } = entry;
  const flag = effect?.flag && FLAGS[effect.flag];
  const { icon, color, words } = OUTCOMES[outcome] ?? OUTCOMES.unknown;
  const status = state === 'undone' ? 'undone' : (flag?.short ?? (outcome !== 'ok' && outcome));
  const kept = state !== undefined && state !== 'kept';
  const undoable = state === 'changed' || state === 'unsettled' || state === 'undo';
  const row: CallRow = {
    key: id,
    entry,
    label: undoes ? 'Undo' : tool,
    description: [status, !undoes && server, caller !== 'user' && caller, clock(time)].filter(Boolean).join(' · '),
    icon,
    color,
    ...(flag && { icon: 'warning', color: WARNING }),
    ...(undoes && outcome === 'ok' && { icon: 'discard', color: undefined }),
    ...(state === 'undone' && { color: 'disabledForeground' }),
    spoken: words,
    context: ['call', !undoes && !isPlanRecord(entry) && 'sent', kept && 'kept', undoable && 'undoable']
      .filter(Boolean)
      .join(' '),
    tooltip: () => tooltipOf(entry, words, state),
  };
  const showsPlan = isPlanRecord(entry) && outcome === 'ok';
  row.command = showsPlan ? ['postern.showPlan', entry.planId] : ['postern.openCall', { entry }];
  if (effect?.changed.length) row.children = () => fileRows(entry, effect);
  return row;
}

function fileRows(entry: AuditEntry, { changed, unlisted }: Effect): Row[] {
  const rows: Row[] = changed.map(({ path, kind }): FileRow => {
    const { word, ...look } = KINDS[kind];
    return {
      ...look,
      key: `${entry.id} ${path}`,
      entry,
      path,
      label: basename(path),
      description: [word, folderOf(path)].filter(Boolean).join(' · '),
      command: ['postern.showCallChanges', { entry, path }],
      tooltip: () => new Tooltip().text(path),
    };
  });
  if (unlisted) {
    rows.push({
      label: count(unlisted, 'more file'),
      icon: 'ellipsis',
      command: ['postern.showCallChanges', { entry }],
    });
  }
  return rows;
}

export function folderOf(path: string): string {
  const folder = dirname(vscode.workspace.asRelativePath(path));
  return folder === '.' ? '' : folder;
}

function tooltipOf(entry: AuditEntry, words: string, state: CheckpointState | undefined): Tooltip {
  const { time, caller, server, tool, args, reason, why, outcome, errorCode, durationMs, resultBytes, effect } = entry;
  const { chain = [], stage, stalled, retried } = entry;
  const answered = outcome === 'ok' || outcome === 'error';
  const figures = answered && !entry.undoes ? ` in ${formatDuration(durationMs)}, ${formatBytes(resultBytes)}` : '';
  return new Tooltip()
    .title(tool, server)
    .text(`${words}${errorCode ? ` (${errorCode})` : figures}.`)
    .text(effect?.flag && FLAGS[effect.flag].words)
    .text(effect?.changed.length ? undoNote(state) : undefined)
    .text(`Called by ${caller}, ${dateAndTime(time)}.`)
    .text(chain.length > 1 ? `On behalf of ${chain.slice(0, -1).join(' → ')}, as it claims.` : undefined)
    .text(stage && `Last stage: ${STAGE_WORDS[stage]}.${stalled ? ' It stalled on the way.' : ''}`)
    .text(retried && `${count(retried.length, 'earlier attempt')} failed: ${retried.join(', ')}.`)
    .text(reason && `Its stated reason: ${reason}`)
    .text(why)
    .code(JSON.stringify(args, undefined, 2));
}

function undoNote(state: CheckpointState | undefined): string | undefined {
  if (state === 'undone') return 'It has been undone.';
  if (state === 'partial') return "It can't be undone, because it changed more than undo keeps.";
  return state ? undefined : "It can't be undone any more, because its copies have been pruned.";
}

const formats = new Map<boolean, Intl.DateTimeFormat>();

export function clock(time: string): string {
  const date = new Date(time);
  const today = date.toDateString() === new Date().toDateString();
  const day = today ? {} : ({ month: 'short', day: 'numeric' } as const);
  const format =
    formats.get(today) ?? new Intl.DateTimeFormat(vscode.env.language, { ...day, hour: 'numeric', minute: '2-digit' });
  formats.set(today, format);
  return Number.isNaN(date.getTime()) ? time : format.format(date);
}
