import assert from 'node:assert/strict';
import { spawnSync } from 'node:child_process';
import { existsSync, mkdirSync, readdirSync, rmSync, statSync, symlinkSync, utimesSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { test } from 'node:test';
import { installLauncher } from '../../src/gateway/launcher/install.ts';
import { launcherPath } from '../../src/gateway/launcher/launch.ts';
import { copyIn, launcherScript } from '../../src/gateway/launcher/script.ts';
import { connectAgent } from '../support/agents.ts';
import { CLI, eventually, scratch } from '../support/scratch.ts';

const LONG_AGO = new Date(2020, 0);

function setUp(t) {
  const box = scratch(t);
  const home = join(box.root, `it's "my" $HOME \`id\` 家 %x%`);
  const runtime = join(box.root, "an editor's runtime");
  symlinkSync(process.execPath, runtime);
  /** Installs a release whose CLI tells how it was run, then removes the extension's folder. */
  const install = async (version, mark = version) => {
    const dist = join(box.root, `extension-${mark}`);
    box.write(join(dist, 'parts/mark.js'), `module.exports = '${mark}';`);
    box.write(join(dist, 'webview/page.js'), '');
    const facts = "[require('./parts/mark.js'), env.POSTERN_HOME, env.ELECTRON_RUN_AS_NODE, argv.slice(2)]";
    box.write(join(dist, 'cli.js'), `const { env, argv } = process; console.log(JSON.stringify(${facts}));`);
    await installLauncher(home, { dist, version, runtime });
    rmSync(dist, { recursive: true });
  };
  const run = (args: string[] = [], PATH = box.userHome) =>
    spawnSync(launcherPath(home), args, { env: { PATH }, encoding: 'utf8' });
  const copies = () => readdirSync(join(home, 'cli')).sort();
  return { box, home, runtime, install, run, copies, mark: () => JSON.parse(run().stdout)[0] };
}

test('it runs from odd paths with no Node on PATH, and falls back to one when the editor has moved', async (t) => {
  const { home, runtime, install, run, copies } = setUp(t);
  await install('1.0.0');
  const args = ['a b', '$x', '', '*'];
  assert.deepEqual(JSON.parse(run(args).stdout), ['1.0.0', home, '1', args]);
  assert.equal(existsSync(join(home, 'cli', copies()[0], 'webview')), false);
  assert.equal(statSync(launcherPath(home)).mode & 0o777, 0o700);
  rmSync(runtime);
  assert.deepEqual([run().status, run().stdout], [127, '']);
  assert.match(run().stderr, /Open the editor once/);
  assert.equal(run([], dirname(process.execPath)).status, 0);
});

test('it follows updates, is never downgraded, repairs itself, and is otherwise not written', async (t) => {
  const { home, install, copies, mark } = setUp(t);
  await install('1.9.0');
  await Promise.all([install('1.10.0'), install('1.2.0')]);
  assert.equal(mark(), '1.10.0');
  const { ino } = statSync(launcherPath(home));
  await install('1.9.0');
  await install('1.10.0');
  assert.deepEqual([mark(), statSync(launcherPath(home)).ino], ['1.10.0', ino]);

  rmSync(join(home, 'cli', copies()[0], 'parts/mark.js'));
  await install('1.10.0');
  assert.equal(mark(), '1.10.0');
  await install('1.10.0', 'rebuilt');
  assert.equal(mark(), 'rebuilt');
});

test('an old copy is pruned, unless it was just replaced or a gateway runs from it', async (t) => {
  const { box, home, runtime, install, copies } = setUp(t);
  const age = () => copies().forEach((name) => utimesSync(join(home, 'cli', name), LONG_AGO, LONG_AGO));
  await installLauncher(home, { dist: dirname(CLI), version: '1.0.0', runtime });
  const real = join(home, 'cli', copies()[0]);
  await install('2.0.0');
  await install('3.0.0');
  mkdirSync(join(home, 'cli/partial-left'));
  age();
  await connectAgent(box, '2.x', [], {
    args: [join(real, 'cli.js'), 'gateway'],
    env: { ...box.env, POSTERN_HOME: home },
  });
  await eventually(() => statSync(real).mtime > LONG_AGO);
  await install('4.0.0');
  assert.deepEqual(
    copies().map((name) => name.split('-')[0]),
    ['1.0.0', '3.0.0', '4.0.0'],
  );
});

test('the Windows script keeps paths as text, and names its copy', () => {
  const home = 'C:\\Users\\Zoë & 100%\\.postern';
  const facts = { home, runtime: 'C:\\Program Files (x86)\\Code.exe', copy: '1.0.0-ab', cli: `${home}\\cli.js` };
  const script = launcherScript(facts, 'win32');
  assert.equal(copyIn(script), '1.0.0-ab');
  assert.ok(script.includes('set "POSTERN_HOME=C:\\Users\\Zoë & 100%%\\.postern"\r\n'));
  assert.ok(script.indexOf('65001') < script.indexOf('Zoë'));
});
