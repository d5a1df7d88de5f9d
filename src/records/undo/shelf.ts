import { webcrypto } from 'node:crypto';
import { mkdir, readFile, rename, rm, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { messageOf, PosternError } from '../../base/errors.ts';
import { PRIVATE_FILE } from '../../base/home.ts';
import { parseStored } from '../../base/storedJson.ts';
import { ifMissing, namesIn } from '../missing.ts';
import { mayBeAlive } from '../owner.ts';
import type { Snapshot } from './snapshot.ts';

const FORMAT = 1;
const MAX_CHECKPOINTS = 1000;
/** About what a folder and its manifest take on disk. */
const OVERHEAD = 8192;

/**
 * `kept`: the call is running. `unsettled`: it was never answered, or its process died. `changed`: it can be undone.
 * `partial`: it changed something that was not kept. `undo`: the checkpoint of an undo.
 */
export type CheckpointState = 'kept' | 'unsettled' | 'changed' | 'partial' | 'undone' | 'undo';

/** A checkpoint's folder. These fields are all in its name, so one listing tells them, and a rename changes them. */
export interface Slot {
  order: number;
  callId: string;
  state: CheckpointState;
  bytes: number;
  owner: string;
}

export interface Manifest {
  /** The workspace of the call. */
  folders: string[];
  /** The files and folders that were kept whole. */
  roots: string[];
  /** Folders above the roots that did not exist before the call. */
  missingParents: string[];
  before: Snapshot;
  /** Set once the call has ended. Both sides then list only what changed. */
  after?: Snapshot;
  /** The predicted hash of each file, or null where it should be gone. */
  expected: Record<string, string | null>;
  /** Why a `partial` checkpoint is so. */
  gap?: string;
  /** For an undo: the calls that it reverted, and the state of each until then. */
  undoes?: Array<Pick<Slot, 'callId' | 'state'>>;
}

// Off the main thread, since a kept file may be tens of megabytes.
export async function hashOf(content: Uint8Array): Promise<string> {
  return Buffer.from(await webcrypto.subtle.digest('SHA-256', content)).toString('hex');
}

/** A kept copy, which must still be what its name says. */
export async function readCopy(file: string, hash: string): Promise<Buffer> {
  const content = await readFile(file).catch(ifMissing);
  if (content && (await hashOf(content)) === hash) return content;
  throw new PosternError(
    'state_unreadable',
    `The kept copy ${file} is ${content ? 'damaged' : 'missing'}.`,
    'Restore it from a backup of the state folder, or put the file right by hand.',
  );
}

/** By call id, for every call that still has a checkpoint. */
export function checkpointStates(home: string): Map<string, CheckpointState> {
  const shelf = new Shelf(home);
  return new Map(shelf.slots().map((slot) => [slot.callId, shelf.stateOf(slot)]));
}

/** The folder of checkpoints: one subfolder for each call, with a manifest and copies named by their hash. */
export class Shelf {
  readonly path: string;

  constructor(home: string) {
    this.path = join(home, 'undo');
  }

  /** Oldest first. */
  slots(): Slot[] {
    return namesIn(this.path).flatMap((name) => {
      const [, order, id = '', state, bytes, owner = ''] = /^(\d+)\.(.+)\.([a-z]+)\.(\d+)\.([\w-]+)$/.exec(name) ?? [];
      if (!order) return [];
      const callId = decodeURIComponent(id);
      return [{ order: Number(order), callId, state: state as CheckpointState, bytes: Number(bytes), owner }];
    });
  }

  stateOf({ state, owner }: Slot): CheckpointState {
    return state === 'kept' && !mayBeAlive(owner) ? 'unsettled' : state;
  }

  folderOf({ order, callId, state, bytes, owner }: Slot): string {
    return join(this.path, [order, encodeURIComponent(callId), state, bytes, owner].join('.'));
  }

  async create(slot: Slot): Promise<void> {
    await mkdir(this.folderOf(slot), { recursive: true, mode: 0o700 });
  }

  async update(slot: Slot, changes: Partial<Slot>): Promise<Slot> {
    const next = { ...slot, ...changes };
    await rename(this.folderOf(slot), this.folderOf(next));
    return next;
  }

  remove(slot: Slot): Promise<void> {
    return rm(this.folderOf(slot), { recursive: true, force: true });
  }

  copyOf(slot: Slot, hash: string): string {
    return join(this.folderOf(slot), hash);
  }

  async writeManifest(slot: Slot, manifest: Manifest): Promise<void> {
    const file = join(this.folderOf(slot), 'manifest.json');
    await writeFile(`${file}.new`, JSON.stringify({ version: FORMAT, ...manifest }), { mode: PRIVATE_FILE });
    await rename(`${file}.new`, file);
  }

  async readManifest(slot: Slot): Promise<Manifest> {
    const file = join(this.folderOf(slot), 'manifest.json');
    try {
      const manifest = parseStored(await readFile(file, 'utf8')) as Manifest & { version: number };
      if (manifest.version !== FORMAT) throw new Error('it was written by a newer Postern');
      return manifest;
    } catch (error) {
      const suggestion = `Any copies that were kept are in ${this.folderOf(slot)}.`;
      throw new PosternError('state_unreadable', `Can't read ${file}: ${messageOf(error)}`, suggestion, {
        cause: error,
      });
    }
  }

  /** Removes the oldest checkpoints past the bounds, but neither the newest nor one whose call is running. */
  async prune(maxBytes: number): Promise<void> {
    const slots = this.slots();
    let bytes = slots.reduce((total, slot) => total + slot.bytes + OVERHEAD, 0);
    let remaining = slots.length;
    for (const slot of slots.slice(0, -1)) {
      if (bytes <= maxBytes && remaining <= MAX_CHECKPOINTS) return;
      if (this.stateOf(slot) === 'kept') continue;
      await this.remove(slot);
      bytes -= slot.bytes + OVERHEAD;
      remaining--;
    }
  }
}
