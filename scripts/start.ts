// Opens postern.vsix on a copy of the demo workspace, in an editor profile and a state folder of its own.
import { randomBytes } from 'node:crypto';
import { cpSync, existsSync, mkdirSync, openSync, readFileSync, realpathSync, writeFileSync } from 'node:fs';
import { dirname, join, resolve } from 'node:path';
import { createInterface } from 'node:readline';
import { spawn, spawnSync } from 'cross-spawn';
import which from 'which';
import { sha256 } from '../src/base/digest.ts';
import { makePrivateFolder, PRIVATE_FILE } from '../src/base/home.ts';
import { CACHE, findCodeServer, INSTALL_CODE_SERVER, pathFor } from './codeServer.ts';

const root = resolve(import.meta.dirname, '..');
// The demo's servers are in this checkout's node_modules, so each checkout has a demo of its own.
const demo = join(CACHE, `demo-${sha256(root).slice(0, 8)}`);
const workspace = join(demo, 'postern-demo');

// These would hand the work to the editor whose terminal this is, or replace the password.
const inherited = Object.entries(process.env).filter(([name]) => !/^(VSCODE_|(HASHED_)?PASSWORD$)/.test(name));
const env: NodeJS.ProcessEnv = { ...Object.fromEntries(inherited), POSTERN_HOME: join(demo, 'state') };

/** Keeps what an earlier run left, and the user's edits to it. */
function prepareDemo(): void {
  makePrivateFolder(demo);
  cpSync(join(root, 'scripts', 'demo'), workspace, { recursive: true, force: false });
  cpSync(join(root, 'postern.vsix'), join(demo, 'postern.vsix'));
  const server = (name: string, ...args: string[]): object => ({
    command: 'node',
    args: [join(root, 'node_modules', '@modelcontextprotocol', `server-${name}`, 'dist', 'index.js'), ...args],
  });
  writeOnce(join(workspace, '.postern', 'mcp.json'), {
    mcpServers: { everything: server('everything'), files: server('filesystem', '${workspaceFolder}') },
  });
  writeOnce(join(demo, 'data', 'User', 'settings.json'), {
    'workbench.startupEditor': 'readme',
    'workbench.secondarySideBar.defaultVisibility': 'hidden',
    'telemetry.telemetryLevel': 'off',
  });
}

function writeOnce(file: string, content: object): void {
  mkdirSync(dirname(file), { recursive: true });
  if (!existsSync(file)) writeFileSync(file, `${JSON.stringify(content, undefined, 2)}\n`);
}

/** A `code` that can open a window here. In a remote terminal or WSL it is a shim that ignores the profile. */
function findDesktopCode(): string | undefined {
  const program = which.sync('code', { nothrow: true });
  if (!program || /remote-cli|^\/mnt\/[a-z]\//.test(realpathSync(program))) return undefined;
  return process.platform !== 'linux' || env.DISPLAY || env.WAYLAND_DISPLAY ? program : undefined;
}

function installCodeServer(): string | undefined {
  const [installer = '', ...args] = INSTALL_CODE_SERVER;
  if (!which.sync(installer, { nothrow: true })) return undefined;
  console.log('No editor was found, so code-server is being installed. This happens once.');
  run(installer, [...args, '--quiet']);
  return findCodeServer();
}

function run(program: string, args: string[]): void {
  const { status, error } = spawnSync(program, args, { cwd: demo, env, stdio: 'inherit' });
  if (status !== 0) fail(`${program} failed${error ? `: ${error.message}` : '. Its output is above.'}`);
}

function fail(message: string): never {
  console.error(message);
  process.exit(1);
}

function openDesktop(program: string): void {
  const profile = ['--user-data-dir', join(demo, 'data'), '--extensions-dir', join(demo, 'extensions')];
  run(program, [...profile, '--install-extension', join(demo, 'postern.vsix'), '--force']);
  run(program, [...profile, '--disable-workspace-trust', '--new-window', workspace]);
  console.log(`The demo is open in VS Code. Its files are in ${demo}`);
}

function serve(program: string): void {
  const password = randomBytes(12).toString('hex');
  writeFileSync(join(demo, 'config.yaml'), `auth: password\npassword: "${password}"\n`, { mode: PRIVATE_FILE });
  Object.assign(env, { PATH: pathFor(program, env.PATH), EXTENSIONS_GALLERY: '{}' });
  // Paths are relative because conda-forge's launcher splits arguments at spaces.
  const profile = ['--config=config.yaml', '--user-data-dir=data', '--extensions-dir=extensions'];
  run(program, [...profile, '--install-extension', 'postern.vsix', '--force']);

  const address = `--bind-addr=127.0.0.1:${Number(env.PORT) || 0}`;
  const flags = ['--disable-telemetry', '--disable-update-check', '--disable-workspace-trust'];
  // code-server reports harmless things there, such as optional files that it lacks.
  const log = join(demo, 'editor.log');
  const editor = spawn(program, [...profile, address, ...flags, 'postern-demo'], {
    cwd: demo,
    env,
    stdio: ['ignore', 'pipe', openSync(log, 'w')],
    detached: true,
  });
  // That launcher passes no signal on, so the whole process group is told.
  for (const signal of ['SIGINT', 'SIGTERM', 'SIGHUP']) process.once(signal, () => process.kill(-editor.pid!));
  editor.on('exit', (status) => status && fail(`code-server failed.\n${readFileSync(log, 'utf8')}`));

  createInterface({ input: editor.stdout! }).on('line', (line) => {
    const url = /listening on (http:\S+)/.exec(line)?.[1];
    if (url) console.log(`\nOpen ${url}\nPassword: ${password}\n\nThe demo's files are in ${demo}\nCtrl+C stops it.`);
    else if (/^\S+ error /.test(line)) console.error(line);
  });
}

prepareDemo();
const desktop = findDesktopCode();
if (desktop) openDesktop(desktop);
else {
  serve(
    findCodeServer() ??
      installCodeServer() ??
      fail(
        'postern.vsix is built, but no editor was found to open it in. Put one of these on PATH and run npm start again:\n' +
          '  code         VS Code 1.101 or later, on a desktop: https://code.visualstudio.com\n' +
          '  code-server  VS Code in a browser: https://github.com/coder/code-server\n' +
          '  micromamba   with which npm start installs code-server itself',
      ),
  );
}
