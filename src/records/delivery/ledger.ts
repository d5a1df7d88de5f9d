import { randomUUID } from 'node:crypto';
import { statSync } from 'node:fs';
import { link, rm, utimes } from 'node:fs/promises';
import { join } from 'node:path';
import { errnoOf, PosternError } from '../../base/errors.ts';
import { unwritable } from '../../base/lock.ts';
import { ifMissing, namesIn } from '../missing.ts';
import { mayBeAlive, newOwner } from '../owner.ts';
import { damaged, makeDurableFolder, readRecord, syncFolder, writeRecord } from './durable.ts';

const HEARTBEAT_MS = 5000;
const SILENCE_MS = 30_000;

export type Entered<Step> = Step & {
  /** From 1. It is the file's name, and not in the file. */
  number: number;
  /** ISO 8601. */
  time: string;
  /** The process that wrote it. No two steps have the same. */
  by: string;
};

/** A step that says "this process is at work on it", until `end`. */
export interface Hold<Step> {
  /** Resolves to why the step is not on the disk yet. Writing it is then tried again while the process lives. */
  end(step: Step): Promise<PosternError | undefined>;
}

/** By folder: endings that the disk has refused so far. This process, at least, knows of them. */
const unsaved = new Map<string, { step: unknown; failure: PosternError }>();

/**
 * The life of one call, as a folder of numbered steps that are never rewritten. A step is written whole, synced, and
 * then linked to its number, which only one process can do. So there is no lock for a killed process to leave behind,
 * and no step is ever half there.
 */
export class Ledger<Step extends { state: string }> {
  constructor(
    readonly folder: string,
    private readonly states: ReadonlyArray<Step['state']>,
  ) {}

  /** False while `last` is known to this process alone. */
  get isSaved(): boolean {
    return !unsaved.has(this.folder);
  }

  async last(): Promise<Entered<Step> | undefined> {
    if (!this.isSaved) return unsaved.get(this.folder)!.step as Entered<Step>;
    const numbers = namesIn(this.folder).map((name) => Number(/^(\d+)\.json$/.exec(name)?.[1] ?? 0));
    return this.read(numbers.reduce((most, number) => Math.max(most, number), 0));
  }

  /** Resolves to nothing when `after` is no longer the last step: another process has moved first. */
  async append(after: Entered<Step> | undefined, step: Step): Promise<Entered<Step> | undefined> {
    const pending = unsaved.get(this.folder);
    if (pending && pending.step === after) throw pending.failure;
    const { number, ...content } = this.following(after, step);
    const draft = join(this.folder, `${randomUUID()}.draft`);
    const path = this.pathOf(number);
    if (!after) await makeDurableFolder(this.folder).catch((error) => Promise.reject(unwritable(this.folder, error)));
    try {
      await writeRecord(draft, content);
      // The folder may have been pruned and begun anew since `after` was read. From here on, the draft would go with it.
      if (after && (await this.read(after.number))?.by !== after.by) return undefined;
      await link(draft, path);
    } catch (error) {
      if (['EEXIST', 'ENOENT'].includes(errnoOf(error) ?? '')) return undefined;
      throw error instanceof PosternError ? error : unwritable(path, error);
    } finally {
      await rm(draft, { force: true }).catch(() => undefined);
    }
    try {
      await syncFolder(this.folder).catch(ifMissing);
    } catch (error) {
      await rm(path, { force: true }).catch(() => undefined);
      throw unwritable(path, error);
    }
    return { ...content, number } as Entered<Step>;
  }

  async hold(after: Entered<Step> | undefined, step: Step): Promise<Hold<Step> | undefined> {
    const held = await this.append(after, step);
    if (!held) return undefined;
    const beat = (): unknown => utimes(this.pathOf(held.number), new Date(), new Date()).catch(() => undefined);
    const heartbeat = setInterval(beat, HEARTBEAT_MS).unref();
    const end = async (ending: Step): Promise<PosternError | undefined> => {
      try {
        await this.append(held, ending);
        unsaved.delete(this.folder);
        return undefined;
      } catch (error) {
        const failure = PosternError.from(error);
        unsaved.set(this.folder, { step: this.following(held, ending), failure });
        setTimeout(() => void end(ending), HEARTBEAT_MS).unref();
        return failure;
      } finally {
        clearInterval(heartbeat);
      }
    };
    return { end };
  }

  /** A process id may be reused, or belong to another machine, so a holder must also show signs of life. */
  isHeld({ by, number }: Entered<Step>): boolean {
    const beat = statSync(this.pathOf(number), { throwIfNoEntry: false })?.mtimeMs ?? 0;
    return mayBeAlive(by) && Math.abs(Date.now() - beat) < SILENCE_MS;
  }

  /** The last step, and whether it is a hold that its process has left for good. */
  async standing(holds: (step: Step) => boolean): Promise<{ last?: Entered<Step>; abandoned: boolean }> {
    for (let last = await this.last(); ;) {
      if (!last || !holds(last) || this.isHeld(last)) return { last, abandoned: false };
      // The holder may have written its ending, and exited, since we looked.
      const now = await this.last();
      if (now?.by === last.by) return { last, abandoned: true };
      last = now;
    }
  }

  private async read(number: number): Promise<Entered<Step> | undefined> {
    const path = this.pathOf(number);
    const step = number > 0 ? await readRecord<Entered<Step>>(path) : undefined;
    if (!step) return undefined;
    if (!this.states.includes(step.state) || typeof step.by !== 'string') throw damaged(path, 'it has no known state');
    return Object.assign(step, { number });
  }

  private following(after: Entered<Step> | undefined, step: Step): Entered<Step> {
    return { ...step, time: new Date().toISOString(), by: newOwner(), number: (after?.number ?? 0) + 1 };
  }

  private pathOf(number: number): string {
    return join(this.folder, `${number}.json`);
  }
}
