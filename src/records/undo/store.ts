import { messageOf, PosternError } from '../../base/errors.ts';
import { withLock } from '../../base/lock.ts';
import { isWithin } from '../../base/realPath.ts';
import type { Audit } from '../audit/audit.ts';
import { sharedBounds } from '../bounds.ts';
import type { FileChange } from '../types.ts';
import { bytesPerCall, Checkpoint, rootsOf } from './checkpoint.ts';
import { describeChanges } from './effect.ts';
import { type Preview, previewOf, previewOfBytes } from './preview.ts';
import type { UndoResult } from './revert.ts';
import { readCopy, Shelf, type Slot } from './shelf.ts';
import type { Span } from './span.ts';
import { type Entry, MAX_CALL_BYTES, survey } from './snapshot.ts';

export type { Checkpoint, UndoResult };

/** The file's texts are read only when `load` is called. */
export type KeptChange = FileChange & { load(): Promise<FileChange> };

export interface UndoOptions {
  home: string;
  maxBytes?: number;
  audit: Audit;
  /** The workspace's folders. Without them, every call counts as this workspace's. */
  folders?: () => string[];
}

/** Keeps the files that calls name, and puts them back. See docs/records.md. */
export class UndoStore {
  private readonly shelf: Shelf;

  constructor(private readonly options: UndoOptions) {
    this.shelf = new Shelf(options.home);
  }

  /** Why these paths can't all be kept, if they can't. */
  async limitsFor(paths: string[]): Promise<string | undefined> {
    const [first] = (await survey(await rootsOf(paths), bytesPerCall(this.maxBytes))).skipped;
    return first && `Changes to ${first[0]} can't be undone: ${first[1]}.`;
  }

  /** Throws `state_unwritable` if the copies can't be stored. Paths past the limits are left out. */
  async keep(callId: string, paths: string[], predicted: FileChange[]): Promise<Checkpoint> {
    const folders = this.options.folders?.() ?? [];
    return Checkpoint.keep(this.shelf, {
      callId,
      roots: await rootsOf(paths),
      predicted,
      folders,
      maxBytes: this.maxBytes,
    });
  }

  /** What a call really changed. */
  async changes(callId: string): Promise<KeptChange[]> {
    return this.changesIn(await (await import('./span.ts')).callSpan(this.shelf, this.find(callId)));
  }

  /** What several calls changed between them. Calls that have no copies are left out. */
  async netChanges(callIds: string[]): Promise<KeptChange[]> {
    return this.changesIn(await (await import('./span.ts')).planSpan(this.shelf, '', this.slotsOf(callIds)));
  }

  private async changesIn({ manifest, copyOf }: Span): Promise<KeptChange[]> {
    const { sidesOf } = await import('./span.ts');
    const { paths, after } = await sidesOf(manifest);
    const show = async (entry: Entry | undefined, livePath?: string): Promise<Partial<Preview>> => {
      if (entry?.type === 'file') {
        if (livePath) return previewOf(livePath, MAX_CALL_BYTES);
        return readCopy(copyOf(entry.hash), entry.hash).then(previewOfBytes, (error) => ({ note: messageOf(error) }));
      }
      return entry ? { note: entry.type === 'link' ? `A link to ${entry.target}.` : 'A folder.' } : {};
    };
    return describeChanges(paths, manifest.before, after).map((change) => ({
      ...change,
      load: async () => {
        const path = change.movedTo ?? change.path;
        const old = await show(manifest.before[change.path]);
        const next = await show(after[path], manifest.after ? undefined : path);
        return { ...change, before: old.text, after: next.text, note: old.note ?? next.note };
      },
    }));
  }

  /** The latest call in this workspace that changed something and is not yet undone. */
  async latest(): Promise<string> {
    const { isAsPredicted, sidesOf } = await import('./span.ts');
    const folders = await rootsOf(this.options.folders?.() ?? []);
    for (const slot of this.shelf.slots().reverse()) {
      const state = this.shelf.stateOf(slot);
      if (state !== 'changed' && state !== 'partial' && state !== 'unsettled') continue;
      // A process that died while it was still copying left no manifest, and sent no call.
      const manifest = await this.shelf.readManifest(slot).catch((error: unknown) => {
        if (state !== 'unsettled') throw error;
      });
      if (!manifest) continue;
      const places = [
        ...(await rootsOf(manifest.folders)).filter((place) => folders.includes(place)),
        ...manifest.roots,
      ];
      const here = !this.options.folders || places.some((place) => folders.some((folder) => isWithin(place, folder)));
      if (!here) continue;
      if (state !== 'unsettled') return slot.callId;
      const { paths, after } = await sidesOf(manifest);
      // One that had changed nothing when we stopped waiting is not to be blamed for whatever came later.
      const blamed = slot.state === 'kept' ? paths : paths.filter((path) => isAsPredicted(manifest, path, after));
      if (blamed.length > 0) return slot.callId;
    }
    const suggestion = 'To undo a call from another workspace, give its id from "postern audit".';
    throw new PosternError('not_found', 'No call in this workspace has changes left to undo.', suggestion);
  }

  /** `force` also replaces files that have changed since the call. They are kept, under the undo's own id. */
  async undo(callId?: string, { force = false } = {}): Promise<UndoResult> {
    const [{ revert }, { callSpan }] = await Promise.all([import('./revert.ts'), import('./span.ts')]);
    return withLock(this.shelf.path, async () => {
      const slot = this.find(callId ?? (await this.latest()));
      await this.refuseUnready(slot);
      const span = await callSpan(this.shelf, slot);
      return revert(this.shelf, span, { audit: this.options.audit, maxBytes: this.maxBytes, force });
    });
  }

  /** Undoes a plan's calls in one step, but for those that are undone already. */
  async undoTogether(planId: string, callIds: string[], { force = false } = {}): Promise<UndoResult> {
    const [{ revert }, { planSpan }] = await Promise.all([import('./revert.ts'), import('./span.ts')]);
    return withLock(this.shelf.path, async () => {
      const slots = this.slotsOf(callIds).filter(({ state }) => state !== 'undone');
      if (slots.length === 0 && callIds.length > 0) {
        throw new PosternError(
          'not_found',
          `Plan ${planId} is already undone.`,
          'To make its changes again, undo the undo.',
        );
      }
      for (const slot of slots) await this.refuseUnready(slot);
      const span = await planSpan(this.shelf, planId, slots);
      return revert(this.shelf, span, { audit: this.options.audit, maxBytes: this.maxBytes, force });
    });
  }

  /** Oldest first. A call that is still running has changed nothing that is known. */
  private slotsOf(callIds: string[]): Slot[] {
    const wanted = new Set(callIds);
    return this.shelf.slots().filter((slot) => wanted.has(slot.callId) && this.shelf.stateOf(slot) !== 'kept');
  }

  private get maxBytes(): number {
    return this.options.maxBytes ?? sharedBounds(this.options.home).undoBytes;
  }

  /** By its id, or by a start of it that no other has. */
  private find(callId: string): Slot {
    const slots = this.shelf.slots().filter((slot) => callId !== '' && slot.callId.startsWith(callId));
    const slot = slots.find((other) => other.callId === callId) ?? (slots.length === 1 ? slots[0] : undefined);
    if (slot) return slot;
    if (slots.length > 1)
      throw new PosternError('usage', `Several call ids start with ${callId}.`, 'Give more of the id.');
    throw new PosternError(
      'not_found',
      `No files are kept for call ${callId}: it changed none that it named, or its copies have been pruned.`,
      'Run "postern audit --changed" to see the calls that changed files.',
    );
  }

  private async refuseUnready(slot: Slot): Promise<void> {
    const state = this.shelf.stateOf(slot);
    const call = `Call ${slot.callId}`;
    if (state === 'kept') throw new PosternError('undo_conflict', `${call} is still running.`, 'Wait for it to end.');
    if (state === 'undone') {
      throw new PosternError('not_found', `${call} is already undone.`, 'To make its change again, undo the undo.');
    }
    if (state === 'partial') {
      const { gap } = await this.shelf.readManifest(slot);
      const suggestion = `What was kept is in ${this.shelf.folderOf(slot)}. To undo an earlier call, give its id.`;
      throw new PosternError('limit_exceeded', `${call} can't be undone, because ${gap}.`, suggestion);
    }
  }
}
