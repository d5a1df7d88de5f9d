/**
 * A map for what comes and goes with every call. Each table that V8's own `Map` outgrows keeps its entries and points to
 * the next. Once one is in the old heap, every later call is dragged there too, with all that it refers to, and
 * collecting them slows a busy gateway. Here an old table holds only emptied cells.
 */
export class InFlight<K, V> {
  private readonly cells = new Map<K, { value: V | undefined }>();

  get size(): number {
    return this.cells.size;
  }

  has(key: K): boolean {
    return this.cells.has(key);
  }

  get(key: K): V | undefined {
    return this.cells.get(key)?.value;
  }

  set(key: K, value: V): void {
    this.cells.set(key, { value });
  }

  delete(key: K): void {
    const cell = this.cells.get(key);
    if (cell) cell.value = undefined;
    this.cells.delete(key);
  }

  keys(): IterableIterator<K> {
    return this.cells.keys();
  }

  *values(): IterableIterator<V> {
    for (const { value } of this.cells.values()) yield value as V;
  }
}
