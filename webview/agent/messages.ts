import type { Entry, TaskEvent, TaskState } from '../../src/agent/types.ts';
import type { Failure } from '../../src/base/errors.ts';

/** All that the view shows apart from the task. */
export interface Desk {
  /** The name of the chosen model. */
  model?: string;
  /** What goes with the next message. */
  attachments: Array<{ kind: 'resource' | 'prompt'; label: string; detail: string }>;
  /** From the moment of sending until the run ends. */
  busy: boolean;
  /** Why the last message could not be sent. */
  failure?: Failure;
  restricted: boolean;
  folders: string[];
  recent: Array<Pick<TaskState, 'id' | 'title' | 'status'> & { when: string }>;
}

export type AgentMessage =
  /** Starts the page afresh. Without `state`, no task has begun. */
  | { type: 'open'; state?: TaskState; entries: readonly Entry[] }
  | { type: 'events'; events: TaskEvent[] }
  | { type: 'desk'; desk: Desk }
  /** The task has taken this text, so the input box may let go of it. */
  | { type: 'sent'; text: string }
  | { type: 'focus' };

export type AgentIntent =
  | { type: 'send'; text: string }
  | { type: 'stop' }
  | { type: 'resume' }
  | { type: 'chooseModel' }
  | { type: 'attach' }
  | { type: 'usePrompt' }
  | { type: 'detach'; index: number }
  | { type: 'openTask'; id: string }
  | LinkIntent;

export type LinkIntent =
  | { type: 'card'; id: number; action: 'frames' | 'changes' | 'review' }
  | { type: 'openFile'; path: string }
  | { type: 'showPlan'; id: string }
  | { type: 'showCalls' }
  | { type: 'showFrames' };
