import { execFileSync } from 'node:child_process';
import { existsSync, mkdirSync, writeFileSync } from 'node:fs';
import { homedir } from 'node:os';
import { join } from 'node:path';

/** Installs packages outside the checkout, once, so that peers stay out of our dependencies. Returns the folder. */
export function installPeers(...specs: string[]): string {
  const folder = join(homedir(), '.cache/postern/peers', specs.join('+').replace(/[^\w.+-]/g, '_'));
  const done = join(folder, 'installed');
  if (!existsSync(done)) {
    mkdirSync(folder, { recursive: true });
    writeFileSync(join(folder, 'package.json'), '{ "private": true }');
    execFileSync('npm', ['install', '--ignore-scripts', '--loglevel=error', ...specs], {
      cwd: folder,
      stdio: [0, 2, 2],
    });
    writeFileSync(done, '');
  }
  return folder;
}
