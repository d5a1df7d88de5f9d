import { readFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { makePrivateFolder, PRIVATE_FILE } from '../base/home.ts';
import { replaceFile } from '../base/replaceFile.ts';
import type { Catalog, ConnectionHints } from '../mcp/types.ts';

const VERSION = 1;

export interface Remembered {
  catalog: Catalog;
  hints: ConnectionHints;
}

/** What a launch offered when it last ran. It is only a cache, so failing to read or write it is no failure. */
export class CatalogCache {
  private readonly path: string;
  private loaded: { text: string; value: Remembered | undefined } | undefined;
  private writing: Promise<void> = Promise.resolve();

  constructor(
    home: string,
    serverKey: string,
    private readonly fingerprint: string,
  ) {
    this.path = join(home, 'catalogs', `${serverKey}.json`);
  }

  read(): Remembered | undefined {
    return (this.loaded ??= this.load()).value;
  }

  write(value: Remembered): Promise<void> {
    const text = JSON.stringify({ version: VERSION, fingerprint: this.fingerprint, ...value });
    if (text === this.loaded?.text) return this.writing;
    this.loaded = { text, value };
    return (this.writing = this.writing
      .then(async () => {
        makePrivateFolder(dirname(this.path));
        await replaceFile(this.path, text, { mode: PRIVATE_FILE, fsync: false });
      })
      .catch(() => undefined));
  }

  private load(): { text: string; value: Remembered | undefined } {
    try {
      const text = readFileSync(this.path, 'utf8');
      const stored = JSON.parse(text) as Remembered & { version: number; fingerprint: string };
      return {
        text,
        value: stored.version === VERSION && stored.fingerprint === this.fingerprint ? stored : undefined,
      };
    } catch {
      return { text: '', value: undefined };
    }
  }
}
