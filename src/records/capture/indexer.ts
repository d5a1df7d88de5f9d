import { LRUCache } from 'lru-cache';
import { errnoOf } from '../../base/errors.ts';
import { isObject, type JsonObject } from '../../base/json.ts';
import { checkEncoding, checkStrayBytes } from '../findings/bytes.ts';
import { checkBatch } from '../findings/envelope.ts';
import { RevisionSchema } from '../findings/schema.ts';
import { containsMask } from '../redactor.ts';
import { hashOf } from './columns.ts';
import { Conversation } from './conversation.ts';
import type { Frame } from './frame.ts';
import { callKey, type FrameTable, type Shape } from './frameTable.ts';
import { idText } from './jsonText.ts';
import { omittedBytes } from './outline.ts';
import { Questions } from './questions.ts';

const IDLE_CONVERSATIONS = 2000;
const REPEAT_CHARACTERS = 4096;

/** Works out what each frame means, given the frames before it, and puts that in the table. */
export class Indexer {
  /** Frames that a recorder could not keep up with. */
  dropped = 0;
  private readonly conversations = new Map<string, Conversation>();
  private readonly questions: Questions;
  private readonly schemas = new LRUCache<string, RevisionSchema>({
    max: 16,
    memoMethod: (revision) => new RevisionSchema(revision, isAltered),
  });

  constructor(private readonly table: FrameTable) {
    this.questions = new Questions(table);
  }

  add(frame: number, { head, text, value, size, damaged }: Frame): void {
    const { table } = this;
    const { columns } = table;
    const kind = head.kind ?? 'message';
    const shape: Shape = {
      kind: kind === 'message' ? 'notification' : kind,
      side: head.server === undefined ? 'agent' : 'server',
      dir: head.dir ?? (kind === 'stderr' ? 'in' : ''),
      server: head.server ?? '',
      caller: head.caller ?? '',
      method: '',
      tool: '',
      code: '',
    };
    columns.time.set(frame, head.time);
    if (kind === 'message' || head.encoding) columns.size.set(frame, size);
    if (head.trace) columns.trace.set(frame, hashOf(head.trace));
    if (head.call) {
      columns.call.set(frame, callKey(head.call));
      columns.wait.set(frame, this.questions.waitOf(head.call));
    }
    if (
      text.length < REPEAT_CHARACTERS &&
      (head.encoding || (kind === 'message' && isObject(value) && !('id' in value)))
    ) {
      columns.repeat.set(frame, hashOf(text) & 0x3fffffff);
    }

    if (kind === 'message') {
      const conversation = this.conversation(head.conn);
      if (shape.dir === 'in') conversation.spread.end();
      const batch = Array.isArray(value) && value.length > 0 ? (value as unknown[]) : undefined;
      const found = [...(damaged ? checkEncoding(damaged) : []), ...(batch ? checkBatch(conversation.revision) : [])];
      for (const one of found) table.addFinding(frame, one);
      // A batch is shown as its first message, which is read last so that its columns stand.
      if (batch) table.setShape(frame, { ...shape });
      for (const message of batch?.slice(1) ?? []) conversation.read(frame, { ...shape }, message, idText(message, ''));
      const first = batch ? batch[0] : value;
      conversation.read(frame, shape, first, idText(first, text));
    } else if (kind === 'junk' || kind === 'partial' || kind === 'oversize') {
      const { httpStatus, spread } = this.conversation(head.conn);
      const told = kind !== 'oversize' && httpStatus === undefined && spread.continues(text);
      const found = told ? [] : checkStrayBytes(kind, damaged ?? Buffer.from(text), httpStatus);
      for (const one of found) table.addFinding(frame, one);
    } else if (isObject(value)) {
      this.addEvent(frame, shape, value, head.conn, head.call ?? '');
    }
    table.setShape(frame, shape);
  }

  /** The frames below `first` were removed, so nothing may be paired with them. */
  forgetBefore(first: number): void {
    this.questions.forgetBefore(first);
    // With none left, frames that were never read may be gone too, and then a missing request proves nothing.
    if (first === this.table.end) this.conversations.clear();
    for (const conversation of this.conversations.values()) conversation.forgetBefore(first);
  }

  /** Settles the requests of recording processes that died without a word. */
  settleOrphans(): void {
    this.questions.withdraw(isOrphan);
    for (const [conn, conversation] of this.conversations) {
      if (conversation.isWaiting && isOrphan(conn)) this.end(conn, 'Postern was ended before an answer came.');
    }
  }

  private addEvent(frame: number, shape: Shape, details: JsonObject, conn: string, call: string): void {
    const { table } = this;
    const text = (key: string): string => (typeof details[key] === 'string' ? details[key] : '');
    const number = (key: string): number | undefined => (typeof details[key] === 'number' ? details[key] : undefined);
    switch (shape.kind) {
      case 'start':
        this.end(conn, 'The server was started again before it answered.');
        this.conversation(conn).whole = true;
        break;
      case 'exit':
        shape.code = String(number('code') ?? text('signal'));
        if (shape.code) table.setStatus(frame, number('code') === 0 || shape.code === 'SIGTERM' ? 'ok' : 'error');
        this.end(conn, 'The connection ended before an answer came.');
        break;
      case 'http': {
        const status = number('status');
        shape.method = text('method');
        if (status === undefined) break;
        shape.code = String(status);
        this.conversation(conn).httpStatus = status;
        table.setStatus(frame, status < 400 ? 'ok' : 'error');
        if (status >= 400 && shape.method === 'POST') this.conversation(conn).refuse(shape.dir);
        break;
      }
      case 'oauth':
        shape.method = text('step');
        break;
      case 'question':
        shape.tool = text('tool');
        this.questions.ask(frame, conn, call);
        break;
      case 'approval':
        shape.tool = text('tool');
        this.questions.answer(frame, call, details.allowed === true, Math.round(number('waitedMs') ?? 0));
        break;
      case 'abandoned':
        this.conversation(conn).abandon(frame, shape, details.id, text('reason'));
        break;
      case 'dropped':
        this.dropped += number('frames') ?? 0;
        this.end(conn);
        this.questions.withdraw((asked) => asked === conn);
        break;
    }
  }

  private end(conn: string, why?: string): void {
    this.conversations.get(conn)?.end(why);
    this.conversations.delete(conn);
  }

  private conversation(conn: string): Conversation {
    let conversation = this.conversations.get(conn);
    if (conversation) return conversation;
    if (this.conversations.size % IDLE_CONVERSATIONS === IDLE_CONVERSATIONS - 1) {
      for (const [other, { isWaiting, whole }] of this.conversations)
        if (!isWaiting && !whole) this.conversations.delete(other);
    }
    conversation = new Conversation(this.table, (revision) => this.schemas.memo(revision));
    this.conversations.set(conn, conversation);
    return conversation;
  }
}

function isAltered(value: unknown): boolean {
  return typeof value === 'string' && (omittedBytes(value) > 0 || containsMask(value));
}

/** Whether the process that recorded a connection is gone. */
function isOrphan(conn: string): boolean {
  const pid = Number.parseInt(conn);
  try {
    // Signal 0 only asks whether the process exists.
    return !(pid > 0 && process.kill(pid, 0));
  } catch (error) {
    return errnoOf(error) !== 'EPERM';
  }
}
