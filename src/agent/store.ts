import { createReadStream } from 'node:fs';
import { readdir, rm, stat, utimes } from 'node:fs/promises';
import { join } from 'node:path';
import { errnoOf, messageOf, PosternError } from '../base/errors.ts';
import type { Disposable } from '../base/events.ts';
import { PRIVATE_FILE } from '../base/home.ts';
import { unwritable, withLock } from '../base/lock.ts';
import { replaceFile } from '../base/replaceFile.ts';
import { parseStored } from '../base/storedJson.ts';
import { oneLine } from '../base/text.ts';
import { mayBeAlive, newOwner } from '../records/owner.ts';
import { settleCalls, type Conversation } from './conversation.ts';
import type { CallCard, Entry, TaskState } from './types.ts';

const VERSION = 1;
const MAX_TASKS = 100;
const ID = /^[\da-f]{12}$/;
const HEARTBEAT_MS = 10_000;
const LAPSE_MS = 60_000;

export interface TaskRecord {
  state: TaskState;
  traceparent: string;
  entries: Entry[];
  conversation: Conversation;
}

/** A file for each task. Its first line is the state, which is all that a listing reads, and its second the rest. */
export class TaskStore {
  private readonly folder: string;
  private readonly owner = newOwner();

  constructor(home: string) {
    this.folder = join(home, 'tasks');
  }

  /** Newest first. A task that can't be read is left out, and is reported when it is opened. */
  async list(): Promise<TaskState[]> {
    const ids = (await this.names()).flatMap((name) => /^(.*)\.jsonl$/.exec(name)?.[1] ?? []);
    const found = await Promise.all(ids.map((id) => this.read(id, false).catch(() => undefined)));
    return found.flatMap((record) => record?.state ?? []).sort((a, b) => b.updatedAt.localeCompare(a.updatedAt));
  }

  async load(id: string): Promise<TaskRecord> {
    const record = await this.read(id, true);
    if (record.state.status === 'interrupted') {
      settleCalls(record.conversation);
      for (const card of unsettledCards(record.entries)) card.status = 'unknown';
    }
    return record;
  }

  async save({ state, ...rest }: TaskRecord): Promise<void> {
    const path = this.pathOf(state.id);
    const text = `${JSON.stringify({ version: VERSION, owner: this.owner, state })}\n${JSON.stringify(rest)}\n`;
    await replaceFile(path, text, { mode: PRIVATE_FILE }).catch((error: unknown) => {
      throw unwritable(path, error);
    });
  }

  /** Lets `begin` store the task as running, unless someone runs it already. Others keep off until it is let go. */
  async claim(
    { id, status }: TaskState,
    begin: (stored: TaskRecord | undefined) => Promise<void>,
  ): Promise<Disposable> {
    const path = this.pathOf(id);
    await withLock(path, async () => {
      const stored = status === 'new' ? undefined : await this.load(id);
      if (stored?.state.status === 'running') throw alreadyRunning(id);
      await begin(stored);
    });
    const beat = setInterval(() => void utimes(path, new Date(), new Date()).catch(() => undefined), HEARTBEAT_MS);
    return { dispose: () => clearInterval(beat) };
  }

  remove(id: string): Promise<void> {
    return withLock(this.pathOf(id), async () => {
      const { state } = await this.read(id, false);
      if (state.status === 'running') throw alreadyRunning(id);
      // A kill can leave a half-written copy beside it.
      const own = (await this.names()).filter((name) => name.startsWith(id) && !name.endsWith('.lock'));
      await Promise.all(own.map((name) => rm(join(this.folder, name), { force: true })));
    });
  }

  /** Makes room for one more task. */
  async prune(): Promise<void> {
    if ((await this.names()).length < MAX_TASKS) return;
    // One that is running, or that another process has just removed, is passed over.
    for (const { id } of (await this.list()).slice(MAX_TASKS - 1)) await this.remove(id).catch(() => undefined);
  }

  private names(): Promise<string[]> {
    return readdir(this.folder).catch((error: unknown) => {
      if (errnoOf(error) === 'ENOENT') return [];
      throw unreadable(this.folder, error);
    });
  }

  private pathOf(id: string): string {
    if (!ID.test(id)) throw missing(id);
    return join(this.folder, `${id}.jsonl`);
  }

  private async read(id: string, whole: boolean): Promise<TaskRecord> {
    const path = this.pathOf(id);
    try {
      const { mtimeMs } = await stat(path);
      const [head = '', rest = ''] = await firstLines(path, whole ? 2 : 1);
      const { version, owner, state } = parseStored(head) as { version: number; owner: string; state: TaskState };
      if (version > VERSION) {
        throw new PosternError('state_unreadable', `${path} was written by a newer Postern.`, 'Update Postern.');
      }
      if (version !== VERSION || state.id !== id) throw new Error('it is not this task');
      // A process id says nothing from another container, or once it has been used again.
      const gone = !mayBeAlive(owner) || Date.now() - mtimeMs > LAPSE_MS;
      if (state.status === 'running' && gone) state.status = 'interrupted';
      const record = { ...(whole ? (parseStored(rest) as object) : {}), state } as TaskRecord;
      const lists = [state.folders, ...(whole ? [record.entries, record.conversation?.turns] : [])];
      if (typeof state.updatedAt !== 'string' || !lists.every(Array.isArray)) throw new Error('a part is missing');
      return record;
    } catch (error) {
      if (error instanceof PosternError) throw error;
      throw errnoOf(error) === 'ENOENT' ? missing(id) : unreadable(path, error);
    }
  }
}

async function firstLines(path: string, wanted: number): Promise<string[]> {
  let text = '';
  for await (const chunk of createReadStream(path, 'utf8') as AsyncIterable<string>) {
    text += chunk;
    if (wanted === 1 && chunk.includes('\n')) break;
  }
  return text.split('\n', wanted);
}

export function unsettledCards(entries: readonly Entry[]): CallCard[] {
  return entries.filter((entry) => entry.kind === 'call').filter(({ result }) => result === undefined);
}

export function alreadyRunning(id: string): PosternError {
  return new PosternError('usage', `The task ${id} is running.`, 'Stop it, or wait until it ends.');
}

function missing(id: string): PosternError {
  return new PosternError(
    'not_found',
    `There is no task ${oneLine(id)}.`,
    'It may have been deleted. Choose one from the list of tasks.',
  );
}

function unreadable(path: string, cause: unknown): PosternError {
  return new PosternError('state_unreadable', `Can't read ${path}: ${messageOf(cause)}`, 'Repair it, or move it away.');
}
