import type { JSONRPCMessage, RequestId } from '@modelcontextprotocol/server';
import { PosternError } from '../../base/errors.ts';
import { LAST_HANDSHAKE_REVISION, MODERN_REVISION } from '../../base/revisions.ts';
import { RESERVED_META, resultFor } from '../revisions.ts';

const REPLAY_ID = 'postern-replay-';

/** What a relay must know of the traffic to carry an agent from one host over to the next. */
export class Conversation {
  private readonly pending = new Map<RequestId, { method: string; modern: boolean }>();
  /** The messages that set up state in a host, by what would undo or replace them. */
  private readonly standing = new Map<string, JSONRPCMessage>();
  private readonly acknowledged = new Set<unknown>();

  get idle(): boolean {
    return this.pending.size === 0;
  }

  fromAgent(message: JSONRPCMessage): void {
    if (!('method' in message)) return;
    const { method, params } = message;
    const id = 'id' in message ? (message.id as RequestId) : undefined;
    if (method === 'subscriptions/listen') return void this.standing.set(`listen ${id}`, message);
    if (id !== undefined)
      this.pending.set(id, { method, modern: params?._meta?.[`${RESERVED_META}protocolVersion`] !== undefined });
    if (method === 'initialize' || method === 'notifications/initialized') this.standing.set(method, message);
    else if (method === 'resources/subscribe') this.standing.set(`uri ${String(params?.uri)}`, message);
    else if (method === 'resources/unsubscribe') this.standing.delete(`uri ${String(params?.uri)}`);
    else if (method === 'notifications/cancelled') {
      this.pending.delete(params?.requestId as RequestId);
      this.standing.delete(`listen ${String(params?.requestId)}`);
      this.acknowledged.delete(params?.requestId);
    }
  }

  /** Whether the agent should get this message. It has had the answers to a replay once already. */
  fromHost(message: JSONRPCMessage): boolean {
    if ('method' in message) {
      if (message.method !== 'notifications/subscriptions/acknowledged') return true;
      const id = message.params?._meta?.[`${RESERVED_META}subscriptionId`];
      return !this.acknowledged.has(id) && Boolean(this.acknowledged.add(id));
    }
    if (typeof message.id === 'string' && message.id.startsWith(REPLAY_ID)) return false;
    this.pending.delete(message.id as RequestId);
    this.standing.delete(`listen ${message.id}`);
    return true;
  }

  /** What to tell the next host first. */
  replay(): JSONRPCMessage[] {
    return [...this.standing].map(([key, message]) =>
      'id' in message && !key.startsWith('listen') ? { ...message, id: REPLAY_ID + key } : message,
    );
  }

  /** Tells a host that nobody waits for these answers any more. */
  cancellations(): JSONRPCMessage[] {
    return [...this.pending.keys()].map((requestId) => ({
      jsonrpc: '2.0',
      method: 'notifications/cancelled',
      params: { requestId },
    }));
  }

  /** Answers what a lost host left unanswered. Nothing is sent again, since it may have had its effect. */
  abandon(): JSONRPCMessage[] {
    const error = new PosternError(
      'outcome_unknown',
      'The editor window closed or reloaded before this was answered, so it may or may not have run.',
      'Check whether it had its effect before you repeat it.',
    );
    const refusal = { isError: true, content: [{ type: 'text' as const, text: JSON.stringify({ error }) }] };
    const answers = [...this.pending].map(([id, { method, modern }]): JSONRPCMessage =>
      method === 'tools/call'
        ? { jsonrpc: '2.0', id, result: resultFor(modern ? MODERN_REVISION : LAST_HANDSHAKE_REVISION, refusal) }
        : { jsonrpc: '2.0', id, error: { code: -32603, message: error.message, data: error } },
    );
    this.pending.clear();
    return answers;
  }
}
