import { readFileSync } from 'node:fs';
import { basename, dirname, join } from 'node:path';
import { Script } from 'node:vm';
import { compileCached } from './compiledCode.ts';
import { posternHome } from './home.ts';

type Require = (id: string) => unknown;
type Chunk = (module: { exports: unknown }, exports: unknown, require: Require, filename: string) => void;

/** A smaller chunk compiles in less time than its bytecode takes to read and check. */
const WORTH_KEEPING = 16_384;

/**
 * The `require` that the build gives an entry and its chunks. A chunk's place is known, so it is spared Node's search
 * and the editor's hooks on that. One that another carries inside it is found in `inlined`.
 */
export function chunkLoader(outer: Require, entry: string, keepsBytecode: boolean): Require {
  const inlined: Record<string, Chunk | undefined> = {};
  const loaded = new Map<string, { exports: unknown }>();
  const folder = join(dirname(entry), 'chunks');

  const fromDisk = (name: string): Chunk => {
    const filename = join(folder, name);
    const source = `(function (module, exports, require, __filename) {${readFileSync(filename, 'utf8')}\n})`;
    const kept = keepsBytecode && source.length > WORTH_KEEPING && keptAt(`${basename(entry)}-${name}`);
    return (
      kept ? compileCached(source, filename, kept) : new Script(source, { filename })
    ).runInThisContext() as Chunk;
  };

  const load: Require = (id) => {
    const isChunk = id.startsWith('.');
    const name = isChunk ? id.slice(id.lastIndexOf('/') + 1) : id;
    let module = loaded.get(name);
    if (!module) {
      loaded.set(name, (module = { exports: isChunk ? {} : outer(id) }));
      try {
        if (isChunk) (inlined[name] ?? fromDisk(name))(module, module.exports, load, entry);
      } catch (error) {
        loaded.delete(name);
        throw error;
      }
    }
    return module.exports;
  };
  return Object.assign(load, { inlined });
}

function keptAt(name: string): string {
  return join(posternHome(), 'compiled', name);
}
