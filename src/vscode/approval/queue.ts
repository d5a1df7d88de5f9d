import type { QueueView } from '../../../webview/messages.ts';
import { Emitter } from '../../base/events.ts';
import type { ApprovalAnswer, ApprovalRequest } from '../../host/types.ts';

type Fate = NonNullable<QueueView['last']>['fate'];

const FATES: Record<ApprovalAnswer['choice'], Fate> = {
  once: 'allowed',
  window: 'allowed',
  always: 'allowed',
  edit: 'edited',
  deny: 'denied',
};

/** The requests that wait, and which one is in sight. A new one never takes the place of the one being read. */
export class ApprovalQueue {
  current: ApprovalRequest | undefined;
  last: QueueView['last'];
  private readonly entries = new Map<
    string,
    { request: ApprovalRequest; leave: (answer: ApprovalAnswer, fate: Fate) => void }
  >();
  /** The call that the user just edited, which comes back as a new request. */
  private editedCall: string | undefined;
  private readonly changes = new Emitter<ApprovalRequest | undefined>();
  /** Gives the request where one was added. */
  readonly onDidChange = this.changes.event;

  get waiting(): ApprovalRequest[] {
    return [...this.entries.values()].map(({ request }) => request);
  }

  ask(request: ApprovalRequest, signal: AbortSignal): Promise<ApprovalAnswer> {
    if (signal.aborted) return Promise.resolve({ choice: 'deny' });
    return new Promise((resolve) => {
      const withdraw = (): void =>
        leave(
          { choice: 'deny' },
          (signal.reason as { code?: unknown } | undefined)?.code === 'approval_expired' ? 'expired' : 'withdrawn',
        );
      const leave = (answer: ApprovalAnswer, fate: Fate): void => {
        signal.removeEventListener('abort', withdraw);
        this.entries.delete(request.id);
        if (this.current === request) {
          this.current = this.waiting[0];
          this.last = { tool: request.tool.name, fate };
          this.editedCall = fate === 'edited' ? request.callId : undefined;
        }
        resolve(answer);
        this.changes.fire(undefined);
      };
      signal.addEventListener('abort', withdraw, { once: true });
      this.entries.set(request.id, { request, leave });
      if (!this.current || request.callId === this.editedCall) this.current = request;
      this.changes.fire(request);
    });
  }

  select(id: string): void {
    this.current = this.entries.get(id)?.request ?? this.current;
    this.editedCall = undefined;
    this.changes.fire(undefined);
  }

  /** Does nothing unless that request still waits and is the one in sight. */
  answer(id: string, answer: ApprovalAnswer): void {
    if (id === this.current?.id) this.entries.get(id)?.leave(answer, FATES[answer.choice]);
  }

  denyAll(): void {
    this.current = undefined;
    for (const { leave } of this.entries.values()) leave({ choice: 'deny' }, 'denied');
  }
}
