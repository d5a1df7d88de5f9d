import type { Steps } from '../base/steps.ts';
import type { SyntaxProblem } from './jsonc.ts';

/** One object or array of a large file, not yet parsed. */
export interface Section {
  path: string[];
  line: number;
  /** Its offset in the file. */
  start: number;
  bytes: Buffer;
}

export interface Skimmed {
  sections: Section[];
  error?: SyntaxProblem;
}

interface Cursor {
  at: number;
  line: number;
  depth: number;
  /** Where the last string began and ended: it is a key if a colon follows. */
  stringStart: number;
  stringEnd: number;
}

/** Deep enough for `projects[PATH].mcpServers`. */
const KEY_DEPTH = 3;
const SLICE_BYTES = 512 * 1024;

/**
 * Finds the `wanted` values near the top of JSONC without building the rest. Claude Code keeps megabytes of history
 * beside its servers, and rewrites the file all day. Yields between slices, so that a caller can let other work run.
 */
export function* skim(bytes: Buffer, wanted: (path: string[]) => boolean): Steps<Skimmed> {
  const cursor: Cursor = { at: 0, line: 1, depth: 0, stringStart: 0, stringEnd: 0 };
  const sections: Section[] = [];
  const keys: string[] = [];
  let open: { path: string[]; line: number; start: number } | undefined;
  for (let limit = SLICE_BYTES; cursor.at < bytes.length && cursor.depth >= 0;) {
    if (cursor.at >= limit) {
      yield;
      limit = cursor.at + SLICE_BYTES;
    }
    const mark = nextMark(bytes, cursor, Math.min(limit, bytes.length));
    const { at, line, depth } = cursor;
    if (mark === 'colon') keys[depth - 1] = keyAt(bytes, cursor);
    else if (mark === 'open') {
      keys[depth - 1] = '';
      const path = keys.slice(0, depth - 1);
      if (!open && wanted(path)) open = { path, line, start: at - 1 };
    } else if (mark === 'close' && open?.path.length === depth) {
      // A copy, so that the whole file can be freed.
      sections.push({ ...open, bytes: Buffer.from(bytes.subarray(open.start, at)) });
      open = undefined;
    }
  }
  if (cursor.depth === 0) return { sections };
  return { sections, error: { line: cursor.line, message: 'The braces do not match. The file may be cut off.' } };
}

/** Moves past the next colon or bracket that is near the top. The hot loop: it sees every byte. */
function nextMark(bytes: Buffer, cursor: Cursor, limit: number): 'colon' | 'open' | 'close' | undefined {
  let { at, line, depth, stringStart, stringEnd } = cursor;
  let mark: ReturnType<typeof nextMark>;
  while (mark === undefined && at < limit) {
    const byte = bytes[at++];
    if (byte === 0x20) continue;
    if (byte === 0x22 /* " */) {
      stringStart = at - 1;
      stringEnd = at = endOfString(bytes, at);
    } else if (byte === 0x0a) line++;
    else if (byte === 0x3a /* : */) {
      if (depth <= KEY_DEPTH) mark = 'colon';
    } else if (byte === 0x7b /* { */ || byte === 0x5b /* [ */) {
      if (depth++ <= KEY_DEPTH) mark = 'open';
    } else if (byte === 0x7d /* } */ || byte === 0x5d /* ] */) {
      if (--depth <= KEY_DEPTH) mark = 'close';
    } else if (byte === 0x2f /* / */) {
      const found = bytes[at] === 0x2a /* * */ ? bytes.indexOf('*/', at + 1) + 2 : bytes.indexOf(0x0a, at);
      for (const end = found < at ? bytes.length : found; at < end; at++) if (bytes[at] === 0x0a) line++;
    }
  }
  Object.assign(cursor, { at, line, depth, stringStart, stringEnd });
  return mark;
}

function endOfString(bytes: Buffer, from: number): number {
  let at = from;
  for (const end = bytes.length; at < end;) {
    const byte = bytes[at++];
    if (byte === 0x22) break;
    if (byte === 0x5c /* \ */) at++;
  }
  return at;
}

function keyAt(bytes: Buffer, { stringStart, stringEnd }: Cursor): string {
  try {
    return JSON.parse(bytes.toString('utf8', stringStart, stringEnd)) as string;
  } catch {
    return '';
  }
}
