import { count } from '../base/text.ts';
import type { UndoResult } from '../records/undo/store.ts';
import { columns } from './output.ts';

const VERBS = { create: 'restored', modify: 'restored', delete: 'removed', move: 'moved back' };

export function undoText(noun: 'call' | 'plan', { id, callId, restored }: UndoResult): string {
  const rows = restored.map(({ kind, path, movedTo }) => [`  ${VERBS[kind]}`, JSON.stringify(movedTo ?? path)]);
  if (rows.length === 0) return `The files were already as they were before ${noun} ${callId}.`;
  return `Undid ${noun} ${callId} (${count(rows.length, 'file')}):\n${columns(rows)}\nTo redo it: postern undo ${id}`;
}
