import { execFile } from 'node:child_process';
import { chmodSync, existsSync, statSync } from 'node:fs';
import { join } from 'node:path';
import which from 'which';
import { messageOf, PosternError } from '../base/errors.ts';
import { oneLine } from '../base/text.ts';
import { ISOLATION } from './bubblewrap.ts';
import type { Programs } from './types.ts';

const TRIAL_MS = 20_000;
const PACKAGES = { bwrap: 'bubblewrap', prlimit: 'util-linux', socat: 'socat' };

export function unavailable(why: string, suggestion: string): PosternError {
  return new PosternError(
    'sandbox_unavailable',
    `The sandbox can't be had, so nothing was started: ${why}`,
    suggestion,
  );
}

/** Why this kind of machine has no sandbox, if it has none. */
export function platformObstacle({ platform, arch }: Pick<NodeJS.Process, 'platform' | 'arch'> = process):
  PosternError | undefined {
  if (platform === 'linux' && (arch === 'x64' || arch === 'arm64')) return undefined;
  return unavailable(
    `it needs Linux on x64 or arm64, and this is ${platform} on ${arch}.`,
    'Open the folder in WSL 2, a container or a Linux remote, or run it without a sandbox.',
  );
}

/** Finds what the sandbox is made with, and tries it, since a kernel or a container may forbid it. */
export async function findPrograms(path: string[], dist: string, network: boolean): Promise<Programs> {
  const find = (name: string): string | undefined =>
    path.map((folder) => which.sync(join(folder, name), { nothrow: true }) ?? undefined).find(Boolean);
  const [bwrap, prlimit, socat] = [find('bwrap'), find('prlimit'), network ? find('socat') : undefined];
  if (!bwrap || !prlimit || (network && !socat)) {
    const missing = Object.entries(PACKAGES).filter(([name]) => !find(name) && (network || name !== 'socat'));
    throw unavailable(
      `PATH has no ${missing.map(([name]) => name).join(' and no ')}.`,
      `Install what is missing, as with: sudo apt install ${missing.map(([, name]) => name).join(' ')}`,
    );
  }
  if (!existsSync('/proc/thread-self/children')) {
    const advice = 'Use a kernel with CONFIG_PROC_CHILDREN, or run it without a sandbox.';
    throw unavailable("this kernel does not list a process's children, whose memory must be limited.", advice);
  }
  const seccomp = join(dist, 'seccomp', process.arch, 'apply-seccomp');
  try {
    // The launcher's copy of dist keeps no modes.
    if (!(statSync(seccomp).mode & 0o100)) chmodSync(seccomp, 0o700);
  } catch (error) {
    throw unavailable(`${messageOf(error)}.`, 'Install Postern again.');
  }
  await new Promise<void>((resolve, reject) => {
    const args = ['--ro-bind', '/', '/', ...ISOLATION, '--unshare-net', '--', seccomp, prlimit, '--version'];
    execFile(bwrap, args, { env: {}, cwd: '/', timeout: TRIAL_MS }, (error, _output, errors) => {
      if (!error) return resolve();
      const advice =
        'It needs unprivileged user namespaces, which containers, WSL 1 and AppArmor on Ubuntu 24.04 often forbid. ' +
        "Ask the machine's administrator to allow them, or run it without a sandbox.";
      reject(unavailable(`this machine refused it. ${oneLine(errors || error.message, 300)}`, advice));
    });
  });
  return { bwrap, prlimit, seccomp, socat };
}
