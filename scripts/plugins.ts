import { readFileSync } from 'node:fs';
import { resolve } from 'node:path';
import type { Plugin } from 'esbuild';
import { VERSION } from '../src/base/version.ts';

/** Split off by itself, a CommonJS package would have only a default export. This gives it the names that Node sees. */
const lazyPackages: Plugin = {
  name: 'lazy-packages',
  setup(bundler) {
    bundler.onResolve({ filter: /^[^.]/ }, ({ kind, path, importer }) =>
      kind === 'dynamic-import' && importer.startsWith(resolve('src')) && !/^(node:|vscode$)/.test(path)
        ? { path, namespace: 'lazy' }
        : undefined,
    );
    bundler.onLoad({ filter: /./, namespace: 'lazy' }, async ({ path }) => {
      const names = Object.keys((await import(path)) as object).filter((name) => /^[a-z]\w*$/i.test(name));
      return { contents: `export { ${names.join(', ')} } from '${path}';`, resolveDir: resolve('src') };
    });
  },
};

/** Each `import * as vscode` would copy the editor's whole API at activation. This makes one copy for all of them. */
const oneEditorApi: Plugin = {
  name: 'one-editor-api',
  setup(bundler) {
    bundler.onResolve({ filter: /^vscode$/ }, ({ path, importer }) =>
      importer.startsWith(resolve('src')) ? { path, namespace: 'editor' } : undefined,
    );
    bundler.onLoad({ filter: /./, namespace: 'editor' }, () => ({ contents: "export * from 'vscode';" }));
  },
};

/** `import { z }` keeps all of zod, with every translation, in the chunk that each start loads. A namespace is pruned. */
const prunedZod: Plugin = {
  name: 'pruned-zod',
  setup(bundler) {
    bundler.onLoad({ filter: /@ai-sdk.*\.js$/ }, ({ path }) => ({
      contents: readFileSync(path, 'utf8').replace(
        /^import \{ (?:z as )?(z\d*) \}(?= from "zod\/v4")/gm,
        'import * as $1',
      ),
    }));
  },
};

/** The rest of the manifest would be half of the CLI's entry. */
const versionOnly: Plugin = {
  name: 'version-only',
  setup(bundler) {
    bundler.onLoad({ filter: /package\.json$/ }, ({ path }) =>
      path === resolve('package.json') ? { contents: JSON.stringify({ version: VERSION }), loader: 'json' } : undefined,
    );
  },
};

export const HOST_PLUGINS = [lazyPackages, oneEditorApi, prunedZod, versionOnly];
