import { isUtf8 } from 'node:buffer';
import { existsSync, lstatSync, statSync } from 'node:fs';
import { PosternError } from '../base/errors.ts';
import { applyFilePatch, needsNoFile } from '../base/patch/apply.ts';
import { parsePatch, UNNAMED, type FilePatch } from '../base/patch/parse.ts';
import { PatchMisfit } from '../base/patch/place.ts';
import { count } from '../base/text.ts';
import { PAGE } from './answers.ts';
import type { Folders } from './folders.ts';
import { readTextBytes } from './read.ts';
import { filled, takes, type WorkspaceTool } from './tool.ts';
import { writeAll, type Write } from './writeAll.ts';

const MAX_PATCH_LENGTH = 2 * 1024 ** 2;
const MAX_FILES = 200;
const MAX_WORK_MS = 10_000;

export function patchTool(folders: Folders): WorkspaceTool {
  return {
    definition: {
      name: 'apply_patch',
      title: 'Apply Patch',
      description:
        'Changes, creates, deletes or renames files by a unified diff: all of them, or none. Hunks are placed by ' +
        'their context, so give about three unchanged lines around each change; line numbers need not be exact.',
      inputSchema: takes(
        {
          patch: filled(
            'For each file "--- a/PATH", "+++ b/PATH" and "@@" hunks. /dev/null stands for no file.',
            MAX_PATCH_LENGTH,
          ),
        },
        'patch',
      ),
      annotations: { readOnlyHint: false, destructiveHint: true, idempotentHint: false, openWorldHint: false },
    },
    // Synchronous from the first read to the last write, so that two calls can't interleave.
    run({ patch }: { patch: string }) {
      const writes = plan(folders, parsePatch(patch));
      writeAll(writes);
      const rows = writes.map(({ from, to }) => {
        const [before, after] = [from, to].map((file) => file && folders.show(file));
        if (!before || !after) return before ? `deleted ${before}` : `created ${after}`;
        return before === after ? `modified ${after}` : `renamed ${before} to ${after}`;
      });
      return [`Changed ${count(writes.length, 'file')}.`, ...rows].join('\n');
    },
  };
}

/** Works out every file's new text, or says what is wrong with each part that does not fit. */
function plan(folders: Folders, parts: FilePatch[]): Write[] {
  if (parts.length === 0 || parts.some(({ from, fault }) => from === UNNAMED && !fault)) {
    throw refusal('The patch names no file.', 'Start each file with "--- a/PATH" and "+++ b/PATH".');
  }
  if (parts.length > MAX_FILES) throw refusal(`A patch may change ${MAX_FILES} files at most.`, 'Split it.');
  const deadline = performance.now() + MAX_WORK_MS;
  const pace = (): void => {
    if (performance.now() > deadline) throw refusal('Placing the hunks takes too long.', 'Split the patch.');
  };
  const writes: Write[] = [];
  const misfits: string[] = [];
  for (const part of parts) {
    try {
      planPart(folders, part, writes, pace);
    } catch (error) {
      if (!(error instanceof PatchMisfit)) throw error;
      misfits.push(`${part.from ?? part.to}: ${error.message}`);
    }
  }
  if (misfits.length === 0) return writes;
  throw refusal(misfits.slice(0, PAGE).join('\n'), 'Read those lines again, then send the whole patch again.');
}

function planPart(folders: Folders, part: FilePatch, writes: Write[], pace: () => void): void {
  if (part.fault) throw new PatchMisfit(part.fault);
  if (part.copy) throw new PatchMisfit('Copies are not supported. Create the new file in full.');
  if (part.to?.endsWith('/')) throw new PatchMisfit('It names a folder. Folders are made with the files in them.');
  const [from, to] = [part.from, part.to].map((path) => (path === undefined ? undefined : folders.resolve(path)));
  const source = from ?? to;
  if (!source) throw new PatchMisfit('The header names no file.');
  const edits = part.hunks.some(({ rows }) => rows.some((row) => /^[-+]/.test(row)));
  if (from === to && !edits && part.executable === undefined) throw new PatchMisfit('The patch has no change for it.');

  const earlier = writes.find((write) => [write.from, write.to].some((file) => file && (file === from || file === to)));
  if (earlier) {
    const again = from === to && earlier.to === to && (earlier.from ?? to) === to;
    if (!again) throw new PatchMisfit('The patch creates, deletes or renames it, and also names it elsewhere.');
    earlier.text = applyFilePatch(earlier.text ?? textOf(folders, source), part, pace);
    earlier.executable = part.executable ?? earlier.executable;
    return;
  }
  const exists = existsSync(source);
  if (!exists && !needsNoFile(part)) throw new PatchMisfit('There is no such file. To create it, use "--- /dev/null".');
  if (exists && !statSync(source).isFile()) throw new PatchMisfit('It is not an ordinary file.');
  if (from && from !== to) {
    if (lstatSync(folders.written(part.from!)).isSymbolicLink()) throw new PatchMisfit('It is a link.');
    if (to && existsSync(to)) throw new PatchMisfit(`${part.to} already exists.`);
  }
  const text = edits || !from ? applyFilePatch(exists ? textOf(folders, source) : '', part, pace) : undefined;
  writes.push({ from: exists ? source : undefined, to, text, executable: part.executable });
}

function textOf(folders: Folders, file: string): string {
  const bytes = readTextBytes(file, folders.show(file));
  if (!isUtf8(bytes)) throw new PatchMisfit('The file is not UTF-8, and patching it would damage it.');
  return bytes.toString();
}

function refusal(why: string, suggestion: string): PosternError {
  return new PosternError('invalid_arguments', `No file was changed.\n${why}`, suggestion);
}
