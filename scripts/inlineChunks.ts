import { basename, resolve } from 'node:path';
import type { Metafile } from 'esbuild';

/** The chunks that an entry loads before it runs. */
function staticChunks({ outputs }: Metafile, entry: string): string[] {
  const found = new Set([entry]);
  for (const file of found) {
    for (const { path, kind, external } of outputs[file]!.imports) {
      if (kind === 'import-statement' && !external) found.add(path);
    }
  }
  return [...found].slice(1);
}

/**
 * An entry with the chunks that it loads at its start inside it, since finding and opening some seventy files takes
 * about as long as running them. They enter `require.cache` under their own paths, where later chunks find them.
 */
export function inlineChunks(metafile: Metafile, entry: string, codeOf: (path: string) => string): string {
  const chunks = staticChunks(metafile, entry);
  const wrapped = (path: string): string =>
    `(function (module, exports, require, __filename, __dirname) {${codeOf(resolve(path))}})`;
  return `const inlined = new Map([${chunks.map((path) => `["${basename(path)}", ${wrapped(path)}]`).join(',\n')}]);
const { basename, dirname, join } = require('node:path');
const first = require.resolve('./chunks/${basename(chunks[0]!)}');
const folder = dirname(first);
const preferInlined = (fromDisk) => Object.assign((id) => {
  const run = id.startsWith('.') && inlined.get(basename(id));
  if (!run) return fromDisk(id);
  const filename = join(folder, basename(id));
  if (!require.cache[filename]) {
    const chunk = (require.cache[filename] = { id: filename, filename, loaded: true, exports: {} });
    run(chunk, chunk.exports, fromChunk, filename, folder);
  }
  return require.cache[filename].exports;
}, fromDisk);
const fromChunk = preferInlined(require('node:module').createRequire(first));
${wrapped(entry)}(module, exports, preferInlined(require), __filename, __dirname);
`;
}
