const RENEW_AFTER = 64;

/**
 * A map for what comes and goes with every call. Each table that V8's own `Map` outgrows keeps its entries and points to
 * the next. Once one is in the old heap, every later one is dragged there too, with all that it refers to, and that
 * lengthens every collection. So this moves to a new `Map` now and then, which no old table points to.
 */
export class InFlight<K, V> {
  private map = new Map<K, V>();
  private deletions = 0;

  get size(): number {
    return this.map.size;
  }

  has(key: K): boolean {
    return this.map.has(key);
  }

  get(key: K): V | undefined {
    return this.map.get(key);
  }

  set(key: K, value: V): void {
    this.map.set(key, value);
  }

  delete(key: K): boolean {
    if (!this.map.delete(key)) return false;
    if (++this.deletions > RENEW_AFTER + this.map.size) {
      this.map = new Map(this.map);
      this.deletions = 0;
    }
    return true;
  }

  /** Oldest first, without those that are deleted meanwhile. Those that are set meanwhile may be left out. */
  *keys(): IterableIterator<K> {
    for (const key of this.map.keys()) if (this.map.has(key)) yield key;
  }

  *values(): IterableIterator<V> {
    for (const key of this.keys()) yield this.map.get(key) as V;
  }
}
