// The CLI as a user installs it: from the last commit, into a prefix of its own, and run with only Node on PATH.
import assert from 'node:assert/strict';
import { execFile } from 'node:child_process';
import { mkdirSync, realpathSync, rmSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { pathToFileURL } from 'node:url';
import { promisify } from 'node:util';
import { filesystem, ROOT, scratch } from '../support/scratch.ts';

const run = async (program, args, options) => (await promisify(execFile)(program, args, options)).stdout;

/** Each gives what `npm install` takes. */
const SOURCES = {
  'npm pack': async (clone) => {
    const said = await run('npm', ['pack'], { cwd: clone });
    return join(clone, said.trim().split('\n').at(-1)!);
  },
  'a git URL': async (clone) => `git+${pathToFileURL(clone).href}`,
};

for (const [name, source] of Object.entries(SOURCES)) {
  test(`installed from ${name}, the CLI runs the main job`, async (t) => {
    const box = scratch(t);
    const [clone, prefix] = [join(box.root, 'clone'), join(box.root, 'prefix')];
    await run('git', ['clone', '--quiet', ROOT, clone], {});
    await run('npm', ['install', '--global', '--prefix', prefix, await source(clone)], { cwd: box.root });
    rmSync(clone, { recursive: true });
    assert.ok(realpathSync(join(prefix, 'bin/postern')).startsWith(prefix));

    mkdirSync(join(prefix, 'node'));
    symlinkSync(process.execPath, join(prefix, 'node/node'));
    const env = { ...box.env, PATH: `${prefix}/bin:${prefix}/node`, POSTERN_WORKSPACE_TOOLS: 'on' };
    const postern = (...args) => run('postern', args, { cwd: box.workspace, env });
    const path = box.write('notes.md', 'before\n');
    const write = ['call', 'files', 'write_file', '--args', JSON.stringify({ path, content: 'after\n' })];
    box.servers({ files: filesystem(box.workspace) });

    await assert.rejects(postern(...write, '--yes'), { code: 3 });
    await postern('trust', 'files', '--yes');
    await assert.rejects(postern(...write), { code: 3 });
    await postern(...write, '--yes');
    assert.equal(box.read(path), 'after\n');
    await postern('undo');
    assert.match(await postern('call', 'workspace', 'read_file', '--args', '{"path": "notes.md"}'), /before/);
    assert.match(await postern('audit', '--changed'), /"tool":"write_file"/);
    await postern('audit', 'verify');
    assert.match(await postern('eval', '--list'), /wrong-operator/);
    const notices = box.read(join(prefix, 'lib/node_modules/postern/dist/THIRD-PARTY.txt'));
    for (const library of ['ajv', 'preact']) assert.match(notices, new RegExp(`^${library} .*\n\n.*MIT License`, 'm'));
  });
}
