import assert from 'node:assert/strict';
import { readdirSync, readFileSync } from 'node:fs';
import { dirname, join, relative, resolve, sep } from 'node:path';
import { test } from 'node:test';
import { ROOT } from '../support/scratch.ts';

const LOWEST = ['policy', 'records', 'config', 'mcp', 'base'];
const SERVICES = ['gateway', 'agent', 'doctor', 'host', 'sandbox', ...LOWEST];

/** The folders that each folder of src may import. The linter forbids cycles between files. */
const MAY_IMPORT = {
  vscode: [...SERVICES, 'language'],
  cli: [...SERVICES, 'workspace'],
  agent: ['gateway', 'host', ...LOWEST],
  gateway: ['host', ...LOWEST],
  doctor: ['host', ...LOWEST],
  language: ['doctor', 'host', ...LOWEST],
  host: ['sandbox', ...LOWEST],
  sandbox: ['policy', 'records', 'config', 'base'],
  policy: ['records', 'config', 'mcp', 'base'],
  records: ['base'],
  config: ['base'],
  mcp: ['base'],
  workspace: ['policy', 'base'],
  base: [],
};

function importsUnder(top) {
  return readdirSync(join(ROOT, top), { recursive: true, encoding: 'utf8' })
    .filter((name) => /\.tsx?$/.test(name))
    .flatMap((name) => {
      const file = join(ROOT, top, name);
      const found = readFileSync(file, 'utf8').matchAll(/(?:\bfrom |\bimport ?\(?)'([^'\s]+)'/g);
      return [...found].map(([, target]) => ({
        file: `${top}/${name.replaceAll(sep, '/')}`,
        target: target.startsWith('.') ? relative(ROOT, resolve(dirname(file), target)).replaceAll(sep, '/') : target,
      }));
    });
}

const imports = [...importsUnder('src'), ...importsUnder('webview')];
const offenders = (breaks) => imports.filter(breaks).map(({ file, target }) => `${file} -> ${target}`);

test('imports point down', () => {
  assert.ok(imports.length > 100);
  const pointsUp = ({ file, target }) => {
    const [[top, from], [targetTop, to]] = [file.split('/'), target.split('/')];
    if (top !== 'src') return targetTop === 'src' && ['vscode', 'cli'].includes(to);
    if (targetTop === 'webview') return from !== 'vscode';
    return targetTop === 'src' && from !== to && !MAY_IMPORT[from].includes(to);
  };
  assert.deepEqual(offenders(pointsUp), []);
});

test('a page takes what it shares with another from webview/ui', () => {
  const crosses = ({ file, target }) => {
    const [from, to] = [file, target].map((path) => /^webview\/(\w+)\//.exec(path)?.[1]);
    return from && to && to !== from && to !== 'ui';
  };
  assert.deepEqual(offenders(crosses), []);
});

test('only src/vscode imports the editor, and only webview/ui the toolkit', () => {
  assert.deepEqual(
    offenders(({ file, target }) => target === 'vscode' && !file.startsWith('src/vscode/')),
    [],
  );
  assert.deepEqual(
    offenders(({ file, target }) => target.includes('webview-ui-toolkit') && !file.startsWith('webview/ui/')),
    [],
  );
});

test('only the host connects to a server, and only its pipeline calls a tool', () => {
  const connects = ({ file, target }) =>
    target === 'src/mcp/connect.ts' && !/^src\/(mcp\/|host\/launcher\.ts)/.test(file);
  assert.deepEqual(offenders(connects), []);
  const callers = [...new Set(imports.map(({ file }) => file))].filter(
    (file) =>
      !file.startsWith('src/mcp/') && /connection[?!]?\.callTool\(/.test(readFileSync(join(ROOT, file), 'utf8')),
  );
  assert.deepEqual(callers, ['src/host/pipeline.ts']);
});
