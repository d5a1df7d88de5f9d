import { existsSync, mkdirSync, readdirSync, readFileSync, rmSync, statSync } from 'node:fs';
import { dirname, resolve } from 'node:path';
import { promisify } from 'node:util';
import { gzip } from 'node:zlib';
import { build, transform } from 'esbuild';
import writeFileAtomic from 'write-file-atomic';
import { SYNTAXES } from '../src/workspace/symbols/languages.ts';
import { inlineChunks } from './inlineChunks.ts';
import { noticesFor } from './notices.ts';
import { HOST_PLUGINS } from './plugins.ts';

interface Output {
  path: string;
  contents: string | Uint8Array;
}

const ENTRIES = {
  cli: 'src/cli/main.ts',
  extension: 'src/vscode/extension.ts',
  language: 'src/language/main.ts',
  sandbox: 'src/sandbox/main.ts',
};
/** What each start goes on to load, in order. */
const STARTS = [
  [ENTRIES.cli, 'src/host/host.ts', 'src/mcp/connect.ts', 'src/mcp/session/session.ts'],
  [ENTRIES.extension, 'src/host/host.ts', 'src/vscode/features.ts'],
];
/** Not the sandbox's wrapper, which runs unconfined and must take no code from a folder that a server's settings name. */
const KEEP_BYTECODE = ['cli', 'extension'];
/** What is to be packed keeps no chunk of an earlier build. */
const KEEP_STALE_CHUNKS_MS = process.argv.includes('--to-pack') ? 0 : 5 * 60_000;
/** The extension and the launcher run on the editor's own Node, which in VS Code 1.101 is this one. */
const NODE_TARGET = 'node22.15';
const TREE_SITTER = 'node_modules/@vscode/tree-sitter-wasm';

/** Every file that goes into the build. */
const inputs = [TREE_SITTER];

/**
 * The CLI, the extension and the language server, as entries over shared chunks: a start parses only what it runs.
 * esbuild splits only ES modules, and CommonJS loads faster and works in every editor, so each chunk is converted.
 */
async function buildHost(): Promise<Output[]> {
  const { outputFiles, metafile } = await build({
    entryPoints: ENTRIES,
    metafile: true,
    outdir: 'dist',
    chunkNames: 'chunks/[name]-[hash]',
    bundle: true,
    splitting: true,
    // Puts constants in place, where a loop would otherwise fetch them from another chunk.
    minifySyntax: true,
    format: 'esm',
    platform: 'node',
    target: NODE_TARGET,
    mainFields: ['module', 'main'],
    external: ['vscode'],
    alias: {
      '@modelcontextprotocol/server/_shims': './src/base/serverShims.ts',
      '@modelcontextprotocol/client/_shims': './src/mcp/sdkShims.ts',
    },
    plugins: HOST_PLUGINS,
    write: false,
    logLevel: 'warning',
  });
  inputs.push(...Object.keys(metafile.inputs));
  const converted = await Promise.all(
    outputFiles.map(async ({ path, text }) => {
      const { code } = await transform(text, {
        format: 'cjs',
        platform: 'node',
        target: NODE_TARGET,
        minify: true,
        supported: { 'dynamic-import': false },
      });
      return [path, code] as const;
    }),
  );
  const code = new Map(converted);
  inlineChunks(metafile, STARTS, code);
  const loader = await buildLoader();
  for (const name of Object.keys(ENTRIES)) {
    const path = resolve(`dist/${name}.js`);
    const withLoader = `require = ${loader}.chunkLoader(require, __filename, ${KEEP_BYTECODE.includes(name)});\n`;
    code.set(path, `${name === 'cli' ? '#!/usr/bin/env node\n' : ''}${withLoader}${code.get(path)}`);
  }
  // The manifest says `"type": "module"`, so the editor takes only a `.cjs` entry for CommonJS.
  return [...code].map(([path, contents]) => ({
    path: path === resolve('dist/extension.js') ? resolve('dist/extension.cjs') : path,
    contents,
  }));
}

/** An expression for the exports of the loader, which can't itself be a chunk. */
async function buildLoader(): Promise<string> {
  const { outputFiles } = await build({
    entryPoints: ['src/base/chunkLoader.ts'],
    bundle: true,
    platform: 'node',
    target: NODE_TARGET,
    minify: true,
    write: false,
  });
  return `(function (module) {${outputFiles[0]!.text}return module.exports;})({})`;
}

async function buildWebviews(): Promise<Output[]> {
  const pages = readdirSync('webview').filter((name) => existsSync(`webview/${name}/main.tsx`));
  const { outputFiles, metafile } = await build({
    metafile: true,
    entryPoints: Object.fromEntries(pages.map((name) => [name, `webview/${name}/main.tsx`])),
    outdir: 'dist/webview',
    bundle: true,
    minify: true,
    target: 'es2024',
    tsconfig: 'webview/tsconfig.json',
    loader: { '.ttf': 'file' },
    assetNames: '[name]',
    write: false,
    logLevel: 'warning',
  });
  inputs.push(...Object.keys(metafile.inputs));
  return outputFiles;
}

/** tree-sitter and its grammars. They are packed to a tenth, since the launcher copies and hashes all of dist. */
async function packGrammars(): Promise<Output[]> {
  const source = (name: string): Buffer => readFileSync(`${TREE_SITTER}/wasm/${name}`);
  const packed = SYNTAXES.map(async ({ grammar }) => ({
    path: resolve(`dist/grammars/${grammar}.wasm.gz`),
    contents: await promisify(gzip)(source(`tree-sitter-${grammar}.wasm`), { level: 3 }),
  }));
  const runtime = ['tree-sitter.js', 'tree-sitter.wasm'].map((name) => ({
    path: resolve('dist/grammars', name),
    contents: source(name),
  }));
  return [...runtime, ...(await Promise.all(packed))];
}

/** The program that forbids Unix sockets in a sandbox, with its licence. */
function seccompFiles(): Output[] {
  const library = 'node_modules/@anthropic-ai/sandbox-runtime';
  const programs = ['x64/apply-seccomp', 'arm64/apply-seccomp'].map((name) => ({
    path: resolve('dist/seccomp', name),
    contents: readFileSync(`${library}/vendor/seccomp/${name}`),
  }));
  return [...programs, { path: resolve('dist/seccomp/LICENSE'), contents: readFileSync(`${library}/LICENSE`) }];
}

/** A gateway or an editor may be running from this folder: it must never meet half a file or a missing chunk. */
function write(outputs: Output[]): void {
  const isChunk = ({ path }: Output): boolean => dirname(path) === resolve('dist/chunks');
  for (const { path, contents } of [...outputs.filter(isChunk), ...outputs.filter((output) => !isChunk(output))]) {
    mkdirSync(dirname(path), { recursive: true });
    writeFileAtomic.sync(path, Buffer.from(contents), {
      mode: /(cli\.js|apply-seccomp)$/.test(path) ? 0o755 : 0o644,
      fsync: false,
    });
  }
  const current = new Set(outputs.map(({ path }) => path));
  for (const name of readdirSync('dist/chunks')) {
    const path = resolve('dist/chunks', name);
    if (current.has(path)) continue;
    const written = statSync(path, { throwIfNoEntry: false })?.mtimeMs ?? 0;
    if (Date.now() - written > KEEP_STALE_CHUNKS_MS) rmSync(path, { force: true });
  }
}

const built = await Promise.all([buildHost(), buildWebviews(), packGrammars()]);
write([
  { path: resolve('dist/package.json'), contents: '{ "type": "commonjs" }\n' },
  { path: resolve('dist/THIRD-PARTY.txt'), contents: noticesFor(inputs) },
  ...built.flat(),
  ...seccompFiles(),
]);
