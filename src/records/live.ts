import { readdir, readFile, rename, rm, stat, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { makePrivateFolder, PRIVATE_FILE } from '../base/home.ts';
import { ifMissing } from './missing.ts';
import { mayBeAlive, newOwner } from './owner.ts';
import type { LiveCall, Stage } from './types.ts';

const VERSION = 1;
const RENEW_MS = 10_000;
/** A process on another machine can't be asked whether it lives, so its file counts only while it is renewed. */
const ABANDONED_MS = 120_000;

export const STAGE_WORDS: Record<Stage, string> = {
  received: 'starting',
  approval: 'waiting for approval',
  queued: 'queued',
  sent: 'sent',
  answered: 'answered',
  checked: 'effect checked',
};

/** The file in which one host shows other processes its unfinished calls. It exists only while there are some. */
export class LiveBoard {
  private readonly folder: string;
  private readonly path: string;
  private written = { text: '', at: 0 };

  constructor(home: string) {
    this.folder = join(home, 'live');
    this.path = join(this.folder, `${newOwner()}.json`);
  }

  async show(calls: LiveCall[]): Promise<void> {
    const text = calls.length > 0 ? JSON.stringify({ version: VERSION, calls }) : '';
    const at = performance.now();
    if (text === this.written.text && (!text || at - this.written.at < RENEW_MS)) return;
    if (text) {
      makePrivateFolder(this.folder);
      await writeFile(`${this.path}.next`, text, { mode: PRIVATE_FILE });
      await rename(`${this.path}.next`, this.path);
    } else await rm(this.path, { force: true });
    this.written = { text, at };
  }
}

/** The unfinished calls of every window, gateway and command, oldest first. */
export async function liveCalls(home: string): Promise<LiveCall[]> {
  const folder = join(home, 'live');
  const names = (await readdir(folder).catch(ifMissing)) ?? [];
  const lists = await Promise.all(
    names.map(async (name) => {
      const path = join(folder, name);
      const stats = await stat(path).catch(ifMissing);
      if (!stats?.isFile()) return [];
      if (mayBeAlive(name) && Date.now() - stats.mtimeMs < ABANDONED_MS) {
        return name.endsWith('.json') ? callsIn((await readFile(path, 'utf8').catch(ifMissing)) ?? '') : [];
      }
      await rm(path, { force: true });
      return [];
    }),
  );
  return lists.flat().sort((a, b) => Date.parse(a.time) - Date.parse(b.time));
}

function callsIn(text: string): LiveCall[] {
  try {
    const { version, calls } = JSON.parse(text) as { version: number; calls: LiveCall[] };
    return version === VERSION ? calls : [];
  } catch {
    // Its host finished, and took the file away, while it was being read.
    return [];
  }
}

/** A stage in a few words. */
export function describeStage({ stage, note, stalled }: LiveCall): string {
  return `${stalled ? 'stalled: ' : ''}${STAGE_WORDS[stage]}${note ? ` (${note})` : ''}`;
}
