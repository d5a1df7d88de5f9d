import { LRUCache } from 'lru-cache';
import { jsonSize } from '../../base/json.ts';
import type { ReadResourceResult } from '../types.ts';

const MAX_BYTES = 32 * 1024 * 1024;
const LONGEST_TTL_MS = 24 * 60 * 60 * 1000;
const ENTRY_BYTES = 512;

/** The resources that a server said stay fresh. It is one connection's, in memory, so no other server or user sees it. */
export class ResourceCache {
  /** Grows with every eviction, so that a read which an update overtook is not kept. */
  generation = 0;
  private readonly entries: LRUCache<string, ReadResourceResult>;

  constructor(maxBytes = MAX_BYTES) {
    this.entries = new LRUCache({ maxSize: maxBytes, sizeCalculation: sizeOf, ttlResolution: 0 });
  }

  get(uri: string): ReadResourceResult | undefined {
    return this.entries.get(uri);
  }

  keep(uri: string, result: ReadResourceResult, generation: number): void {
    const { ttlMs } = result;
    if (generation !== this.generation || typeof ttlMs !== 'number' || ttlMs < 1) return;
    this.entries.set(uri, result, { ttl: Math.min(Math.floor(ttlMs), LONGEST_TTL_MS) });
  }

  /** An update may name a part of the resource that was read. */
  updated(uri: string): void {
    this.evict((key, { contents }) => uri.startsWith(key) || contents.some((part) => part.uri === uri));
  }

  credentialsChanged(): void {
    this.evict((_key, result) => result.cacheScope !== 'public');
  }

  clear(): void {
    this.evict(() => true);
  }

  private evict(matches: (uri: string, result: ReadResourceResult) => boolean): void {
    this.generation++;
    for (const [uri, result] of Array.from(this.entries.entries())) if (matches(uri, result)) this.entries.delete(uri);
  }
}

function sizeOf(result: ReadResourceResult): number {
  return ENTRY_BYTES + jsonSize(result);
}
