import { randomBytes } from 'node:crypto';
import { LRUCache } from 'lru-cache';
import { sha256 } from '../../base/digest.ts';
import { PosternError } from '../../base/errors.ts';

const MAX_BYTES = 512 * 1024 * 1024;
const KEEP_MS = 60 * 60_000;
const MAX_MATCHES = 20;
const CONTEXT_BYTES = 200;

export interface Stored {
  caller: string;
  bytes: Buffer;
  /** The most that one page may hold, for text of this density. */
  pageBytes: number;
}

/** A stretch of a stored result. Offsets count UTF-8 bytes, and the hash is of those bytes. */
export interface Chunk {
  offset: number;
  length: number;
  sha256: string;
  text: string;
}

/** Results that were too large to hand to a model at once. Each caller can read only its own. */
export class ResultStore {
  private readonly bytesOf = new Map<string, number>();
  private readonly results = new LRUCache<string, Stored>({
    ttl: KEEP_MS,
    ttlAutopurge: true,
    updateAgeOnGet: true,
    dispose: ({ caller, bytes }) => this.count(caller, -bytes.length),
  });

  constructor(private readonly maxBytes = MAX_BYTES) {}

  keep(stored: Stored): string {
    const handle = `r_${randomBytes(8).toString('hex')}`;
    this.results.set(handle, stored);
    this.count(stored.caller, stored.bytes.length);
    this.makeRoom();
    return handle;
  }

  get(caller: string, handle: string): Stored {
    const stored = this.results.get(handle);
    if (stored?.caller === caller) return stored;
    throw new PosternError(
      'not_found',
      `No result is kept under the handle ${handle}. One is kept until an hour after its last use, until its room is needed, or until Postern restarts.`,
      'Make the call again if it is safe to repeat.',
    );
  }

  /** Whoever holds the most gives way, so no caller can push another below an even share. */
  private makeRoom(): void {
    while ([...this.bytesOf.values()].reduce((sum, bytes) => sum + bytes, 0) > this.maxBytes) {
      const [largest] = [...this.bytesOf].reduce((most, other) => (other[1] > most[1] ? other : most));
      const oldest = [...this.results.rkeys()].find((handle) => this.results.peek(handle)?.caller === largest);
      if (oldest) this.results.delete(oldest);
      else this.results.purgeStale();
    }
  }

  private count(caller: string, change: number): void {
    const bytes = (this.bytesOf.get(caller) ?? 0) + change;
    if (bytes > 0) this.bytesOf.set(caller, bytes);
    else this.bytesOf.delete(caller);
  }
}

/** Both ends move back to the start of a character, so that chunks read in turn join up to the whole. */
export function chunkOf(bytes: Buffer, from: number, length: number): Chunk {
  const align = (index: number): number => {
    let at = Math.max(0, Math.min(index, bytes.length));
    while (at > 0 && ((bytes[at] ?? 0) & 0xc0) === 0x80) at--;
    return at;
  };
  const offset = align(from);
  const part = bytes.subarray(offset, align(offset + Math.max(length, 4)));
  return { offset, length: part.length, sha256: sha256(part), text: part.toString() };
}

/** The places where the text stands, ignoring the case of ASCII letters, each with what is around it. */
export function searchIn(bytes: Buffer, text: string, from: number): { matches: Chunk[]; nextOffset?: number } {
  // As latin1 a character is a byte, so an index is an offset.
  const needle = Buffer.from(text).toString('latin1');
  const pattern = new RegExp(
    needle.replace(/[^\w ]/g, (byte) => `\\x${byte.charCodeAt(0).toString(16).padStart(2, '0')}`),
    'gi',
  );
  const haystack = bytes.toString('latin1');
  const matches: Chunk[] = [];
  pattern.lastIndex = from;
  for (let found = pattern.exec(haystack); found; found = pattern.exec(haystack)) {
    if (matches.length === MAX_MATCHES) return { matches, nextOffset: found.index };
    const start = Math.max(0, found.index - CONTEXT_BYTES);
    matches.push(chunkOf(bytes, start, found.index - start + needle.length + CONTEXT_BYTES));
  }
  return { matches };
}
