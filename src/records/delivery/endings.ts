import { rm } from 'node:fs/promises';
import { join } from 'node:path';
import type { Failure } from '../../base/errors.ts';
import { jsonSize, type JsonObject } from '../../base/json.ts';
import { namesIn } from '../missing.ts';
import { makeDurableFolder, readRecord, syncFolder, writeRecord } from './durable.ts';

const INLINE_BYTES = 8 * 1024;
const MAX_RESULT_BYTES = 16 * 1024 ** 2;
const MAX_TOTAL_BYTES = 512 * 1024 ** 2;
const MAX_FILES = 10_000;
const KEPT_MS = 7 * 24 * 3_600_000;

/** What a server answered. Secrets in it are masked. */
export interface Answer {
  result: JsonObject;
  /** What was sent, if the user edited it. */
  editedArgs?: JsonObject;
}

/** How a call ended that may have reached its server. */
export type Ending =
  /** The answer is here, or in the `file` on the shelf, or was too large to keep. */
  | { state: 'answered'; answer?: Answer; file?: string }
  /** `failed`: the server answered with an error, or with something that is no result. */
  | { state: 'failed' | 'unknown'; failure: Failure };

/** Keeps the answers that are too large to go in a step. The oldest make room for the newest. */
export class AnswerShelf {
  private readonly folder: string;

  constructor(home: string) {
    this.folder = join(home, 'answers');
  }

  /** Never rejects: that the call ran is worth recording even where its answer can't be. */
  async keep(callId: string, answer: Answer): Promise<Ending> {
    const bytes = jsonSize(answer);
    if (bytes <= INLINE_BYTES) return { state: 'answered', answer };
    if (bytes > MAX_RESULT_BYTES) return { state: 'answered' };
    const file = `${Date.now()}_${bytes}_${callId}.json`;
    try {
      await makeDurableFolder(this.folder);
      await this.prune(bytes);
      await writeRecord(join(this.folder, file), answer);
      await syncFolder(this.folder);
      return { state: 'answered', file };
    } catch {
      return { state: 'answered' };
    }
  }

  async read({ answer, file }: Ending & { state: 'answered' }): Promise<Answer | undefined> {
    return file === undefined ? answer : readRecord<Answer>(join(this.folder, file));
  }

  async prune(needed = 0): Promise<void> {
    let total = needed;
    for (const [index, name] of namesIn(this.folder).reverse().entries()) {
      const [time = 0, bytes = 0] = name.split('_').map(Number);
      total += bytes || 0;
      if (total > MAX_TOTAL_BYTES || index >= MAX_FILES || time < Date.now() - KEPT_MS) {
        await rm(join(this.folder, name), { force: true });
      }
    }
  }
}
