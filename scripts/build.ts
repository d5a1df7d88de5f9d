import { existsSync, mkdirSync, readdirSync } from 'node:fs';
import { dirname } from 'node:path';
import { build, type BuildOptions } from 'esbuild';
import writeFileAtomic from 'write-file-atomic';

const shared = { bundle: true, minify: true, keepNames: false, write: false, logLevel: 'warning' } as const;

const node = {
  ...shared,
  platform: 'node',
  format: 'cjs',
  target: 'node20',
  mainFields: ['module', 'main'],
  external: ['vscode'],
} satisfies BuildOptions;

const pages = readdirSync('webview').filter((name) => existsSync(`webview/${name}/main.tsx`));

const results = await Promise.all([
  build({ ...node, entryPoints: ['src/cli/main.ts'], outfile: 'dist/cli.js', banner: { js: '#!/usr/bin/env node' } }),
  build({ ...node, entryPoints: ['src/vscode/extension.ts'], outfile: 'dist/extension.cjs' }),
  build({
    ...shared,
    entryPoints: Object.fromEntries(pages.map((name) => [name, `webview/${name}/main.tsx`])),
    outdir: 'dist/webview',
    target: 'es2022',
    tsconfig: 'webview/tsconfig.json',
    loader: { '.ttf': 'file' },
    assetNames: '[name]',
  }),
]);

// Files are replaced whole, so a gateway or an editor that is running from this folder never loads half of one.
for (const file of results.flatMap((result) => result.outputFiles)) {
  mkdirSync(dirname(file.path), { recursive: true });
  const mode = file.path.endsWith('cli.js') ? 0o755 : 0o644;
  writeFileAtomic.sync(file.path, Buffer.from(file.contents), { mode, fsync: false });
}
writeFileAtomic.sync('dist/package.json', '{ "type": "commonjs" }\n', { fsync: false });
