import assert from 'node:assert/strict';
import { chmodSync, existsSync, mkdirSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import * as fc from 'fast-check';
import { DEFAULT_SANDBOX, narrowest } from '../../src/base/sandbox.ts';
import { isWithin } from '../../src/base/realPath.ts';
import { launchLines } from '../../src/host/launchText.ts';
import { platformObstacle } from '../../src/sandbox/programs.ts';
import { isAllowed } from '../../src/sandbox/proxy.ts';
import { openHost } from '../support/host.ts';
import { CLI, scratch } from '../support/scratch.ts';

/** A server that leaves a file if it ever runs. */
const marker = (box) => ({
  command: process.execPath,
  args: ['-e', `fs.writeFileSync(process.argv[1], '')`, ran(box)],
});
const ran = (box) => join(box.root, 'ran');

test('an entry is read with real folders, and its sandbox is a part of what is trusted', (t) => {
  const box = scratch(t);
  symlinkSync(box.root, join(box.workspace, 'out'));
  const settings = [undefined, true, { write: ['out', '~/notes'], domains: ['API.example.com'] }, { memoryMB: 512 }];
  box.servers(Object.fromEntries(settings.map((sandbox, index) => [`s${index}`, { command: 'x', sandbox }])));
  const views = openHost(box).servers.list();
  assert.equal(new Set(views.map(({ fingerprint }) => fingerprint)).size, settings.length);
  assert.deepEqual(
    views.map(({ sandbox }) => sandbox),
    [
      undefined,
      DEFAULT_SANDBOX,
      { ...DEFAULT_SANDBOX, write: [box.root, join(box.userHome, 'notes')], domains: ['api.example.com'] },
      { ...DEFAULT_SANDBOX, memoryMB: 512 },
    ],
  );
  assert.match(launchLines(views[2]).join('\n'), /Sandbox: writes to .*notes"\nSandbox: connects only to api\./);
});

test('a sandbox that is mistyped keeps the server from starting', (t) => {
  const box = scratch(t);
  const faults: Array<[object, RegExp]> = [
    [{ sandbox: 'true' }, /must be true, false or an object/],
    [{ sandbox: { network: false } }, /no setting "network"/],
    [{ sandbox: { write: 'out' } }, /"write" must be a list/],
    [{ sandbox: { write: ['${input:where}'] } }, /no inputs/],
    [{ sandbox: { write: ['${env:NOT_SET}/out'] } }, /NOT_SET/],
    [{ sandbox: { memoryMB: 16 } }, /at least 256/],
    [{ sandbox: { cpuSeconds: 0.5 } }, /whole number of seconds/],
    ...['*', '*.com', 'https://example.com', 'example.com:70000', ''].map((domain): [object, RegExp] => [
      { sandbox: { domains: [domain] } },
      /"domains" must be/,
    ]),
    [{ sandboxEnabled: true }, /Use "sandbox"/],
    [{ command: undefined, url: 'https://example.com/mcp', sandbox: true }, /Only a server with a "command"/],
  ];
  box.servers(Object.fromEntries(faults.map(([entry], index) => [`s${index}`, { command: 'x', ...entry }])));
  const { servers } = openHost(box);
  faults.forEach(([, why], index) => assert.match(servers.get(`s${index}`).problems[0]?.message ?? '', why));
});

test('two sandboxes together allow nothing that either forbids', async () => {
  const folders = ['/a', '/a/b', '/a/bc', '/a/b/c', '/d'];
  const domains = ['a.test', 'a.test:443', '*.a.test', '*.a.test:80', 'b.a.test', '*.b.a.test', 'ba.test'];
  const hosts = ['a.test', 'b.a.test', 'c.b.a.test', 'ba.test'];
  const [paths, amount] = [fc.subarray(folders), fc.integer({ min: 1 })];
  const any = fc.record({
    write: paths,
    read: paths,
    domains: fc.subarray(domains),
    memoryMB: amount,
    cpuSeconds: amount,
  });
  const allowed = ({ write, read, domains: named }) => [
    ...folders.flatMap((path) => [write, [...write, ...read]].map((open) => open.some((top) => isWithin(path, top)))),
    ...hosts.flatMap((host) => [80, 443].map((port) => isAllowed(host, port, named))),
  ];
  const property = fc.property(any, any, (a, b) => {
    const both = narrowest(a, b)!;
    allowed(both).forEach((yes, index) => assert.ok(!yes || (allowed(a)[index] && allowed(b)[index])));
    assert.deepEqual(allowed(narrowest(a, a)!), allowed(a));
    assert.deepEqual(
      [both.memoryMB, both.cpuSeconds],
      [Math.min(a.memoryMB, b.memoryMB), Math.min(a.cpuSeconds, b.cpuSeconds)],
    );
  });
  await fc.assert(property, { seed: 9 });
});

test("the user's choice is kept outside the workspace, whose file can't remove or widen it", async (t) => {
  const box = scratch(t);
  const shown = async () => (await box.cli(['servers', '--json'])).json.find(({ name }) => name === 'lab').sandbox;
  box.servers({ lab: marker(box) });
  const chosen = { ...DEFAULT_SANDBOX, write: [join(box.workspace, 'out')], domains: ['a.test'] };
  const trusted = await box.cli(['trust', 'lab', '--yes', '--sandbox', '--write', 'out', '--domain', 'a.test']);
  assert.match(trusted.stderr, /in a sandbox[^]*connects only to a\.test/);
  assert.match((await box.cli(['servers'])).stdout, /lab \(trusted, sandboxed\)/);

  for (const sandbox of [false, { write: ['.'], read: ['/etc'], domains: ['a.test', 'b.test'], memoryMB: 9999 }]) {
    box.servers({ lab: { ...marker(box), env: { NEW: '1' }, sandbox } });
    await box.cli(['trust', 'lab', '--yes']);
    assert.deepEqual(await shown(), chosen);
  }
  box.servers({ lab: { url: 'http://127.0.0.1:1/mcp', headersHelper: `touch ${ran(box)}` } });
  await assert.rejects(openHost(box).servers.start('lab'), {
    code: 'sandbox_unavailable',
    message: /no longer a command/,
  });
  assert.ok(!existsSync(ran(box)));

  assert.equal((await box.cli(['trust', 'lab', '--no-sandbox'])).status, 3);
  await box.cli(['trust', 'lab', '--no-sandbox', '--yes']);
  assert.equal(await shown(), false);
  for (const words of [['--sandbox'], ['--write', 'out']]) {
    assert.equal((await box.cli(['trust', 'lab', '--yes', ...words])).status, 2);
  }
});

test('when it is not to be had, nothing starts and the message says why', async (t) => {
  assert.match(platformObstacle({ platform: 'darwin', arch: 'arm64' })!.message, /needs Linux.*this is darwin/);
  assert.match(platformObstacle({ platform: 'win32', arch: 'x64' })!.suggestion, /WSL 2/);
  const box = scratch(t);
  const [bin, planted] = [join(box.root, 'bin'), join(box.workspace, 'bin')];
  mkdirSync(bin);
  const program = (folder, name, text) => chmodSync(box.write(join(folder, name), `#!/bin/sh\n${text}\n`), 0o755);
  program(planted, 'bwrap', `: > ${ran(box)}`);
  const host = openHost(
    box,
    { confirmTrust: async () => ({ ...DEFAULT_SANDBOX, domains: ['a.test'] }) },
    {
      builtIn: { cli: CLI },
      env: { ...box.env, PATH: `${planted}:${bin}` },
    },
  );
  box.servers({ lab: marker(box) });
  host.servers.reload();
  const refuses = (why) =>
    assert.rejects(host.servers.start('lab'), ({ code, message, suggestion }: any) => {
      assert.equal(code, 'sandbox_unavailable');
      assert.match(`${message} ${suggestion}`, platformObstacle() ? /needs Linux/ : why);
      return true;
    });
  await refuses(/no bwrap.*apt install bubblewrap util-linux socat/);
  for (const name of ['bwrap', 'prlimit', 'socat']) program(bin, name, 'echo No permission >&2; exit 1');
  await refuses(/refused it. No permission.*user namespaces/);
  assert.ok(!existsSync(ran(box)));
});
