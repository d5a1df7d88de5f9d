import type { CallCard, TaskStatus } from '../../src/agent/types.ts';

interface Look {
  word: string;
  icon: string;
  tone?: 'success' | 'warning' | 'error';
}

export const TASK_LOOKS: Record<TaskStatus, Look> = {
  new: { word: 'Not started', icon: 'circle-large-outline' },
  running: { word: 'Working', icon: 'sync' },
  done: { word: 'Done', icon: 'check' },
  stopped: { word: 'Stopped', icon: 'stop-circle' },
  interrupted: { word: 'Interrupted', icon: 'debug-disconnect' },
  limited: { word: 'Stopped at a limit', icon: 'warning', tone: 'warning' },
  failed: { word: 'Failed', icon: 'error', tone: 'error' },
};

export const CALL_LOOKS: Record<CallCard['status'], Look> = {
  deciding: { word: 'Deciding', icon: 'loading codicon-modifier-spin' },
  approval: { word: 'Waiting for your approval', icon: 'shield', tone: 'warning' },
  running: { word: 'Running', icon: 'loading codicon-modifier-spin' },
  ok: { word: 'Done', icon: 'check', tone: 'success' },
  error: { word: 'Failed', icon: 'error', tone: 'error' },
  refused: { word: 'Refused', icon: 'circle-slash', tone: 'error' },
  cancelled: { word: 'Cancelled', icon: 'stop-circle' },
  unknown: { word: 'No answer came, and it may have run', icon: 'question', tone: 'warning' },
};
