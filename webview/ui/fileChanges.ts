import type { FileChange } from '../../src/records/types.ts';

/** How each kind of change is named and drawn, before it is made and after. */
export const CHANGES: Record<FileChange['kind'], { icon: string; verb: string; done: string }> = {
  create: { icon: 'diff-added', verb: 'Create', done: 'Created' },
  modify: { icon: 'diff-modified', verb: 'Change', done: 'Changed' },
  delete: { icon: 'diff-removed', verb: 'Delete', done: 'Deleted' },
  move: { icon: 'diff-renamed', verb: 'Move', done: 'Moved' },
};
