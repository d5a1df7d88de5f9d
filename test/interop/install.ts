// Servers are installed outside the checkout, once for each version of their sources.
import { execFileSync } from 'node:child_process';
import { createHash } from 'node:crypto';
import { cpSync, existsSync, readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { homedir } from 'node:os';
import { join } from 'node:path';
import which from 'which';

export function need(program: string) {
  const path = which.sync(program, { nothrow: true });
  if (!path) throw new Error(`This test needs ${program} on PATH.`);
  return path;
}

/** Copies `servers/NAME` to the cache and runs the commands there. Returns that folder. */
function install(name: string, ...commands: string[][]) {
  const source = join(import.meta.dirname, 'servers', name);
  const hash = createHash('sha256').update(JSON.stringify(commands));
  for (const entry of readdirSync(source, { recursive: true, withFileTypes: true })) {
    if (entry.isFile()) hash.update(readFileSync(join(entry.parentPath, entry.name)));
  }
  const folder = join(homedir(), '.cache/postern/interop', `${name}-${hash.digest('hex').slice(0, 12)}`);
  const done = join(folder, 'installed');
  if (existsSync(done)) return folder;

  need(commands[0][0]);
  rmSync(folder, { recursive: true, force: true });
  cpSync(source, folder, { recursive: true });
  for (const command of commands) execFileSync('nice', command, { cwd: folder, stdio: ['ignore', 2, 2] });
  writeFileSync(done, '');
  return folder;
}

const venv = (name, requirements) => [
  ['python3', '-m', 'venv', name],
  [`${name}/bin/pip`, 'install', '--quiet', '--disable-pip-version-check', '--no-compile', '-r', requirements],
];

export const installPyPi = () => install('pypi', ...venv('venv', 'requirements.txt'));
export const installFastMcp = () => install('fastmcp', ...venv('venv', 'requirements.txt'));
export const installPhoenix = () => install('phoenix', ...venv('venv', 'requirements.txt'));
export const installGo = () => install('go', ['go', 'build', '-o', 'server', '.']);
const MAVEN = ['mvn', '--batch-mode', '--quiet', 'compile', 'dependency:copy-dependencies'];
export const installJava = () => install('java', MAVEN);
export const installJavaClient = () => install('java-client', MAVEN);
