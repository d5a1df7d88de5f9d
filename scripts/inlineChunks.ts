import { basename, resolve } from 'node:path';
import type { Metafile } from 'esbuild';

/** An output, and the chunks that it loads before it runs. */
function staticChunks({ outputs }: Metafile, output: string): string[] {
  const found = new Set([output]);
  for (const file of found) {
    for (const { path, kind, external } of outputs[file]!.imports) {
      if (kind === 'import-statement' && !external) found.add(path);
    }
  }
  return [...found];
}

/**
 * Puts inside the output of each source the chunks that it needs and no earlier source of its list does, so that a
 * start opens a few files. `code` is by absolute path, and is changed in place.
 */
export function inlineChunks(metafile: Metafile, starts: string[][], code: Map<string, string>): void {
  const plain = new Map(code);
  const wrapped = (output: string): string => `(function (module, exports, require) {${plain.get(resolve(output))}})`;
  for (const sources of starts) {
    const earlier = new Set<string>();
    for (const source of sources) {
      const output = Object.keys(metafile.outputs).find((path) => metafile.outputs[path]!.entryPoint === source);
      if (!output) throw new Error(`Nothing reaches ${source} by \`await import()\`.`);
      const chunks = staticChunks(metafile, output).filter((chunk) => !earlier.has(chunk));
      for (const chunk of chunks) earlier.add(chunk);
      const inlined = chunks.slice(1).map((chunk) => `require.inlined["${basename(chunk)}"] = ${wrapped(chunk)};\n`);
      code.set(resolve(output), `${inlined.join('')}${wrapped(output)}(module, exports, require);\n`);
    }
  }
}
