import { join } from 'node:path';
import { ownFolder } from './mounts.ts';
import type { Mount, Order } from './types.ts';

export const OPTIONS_FD = 3;
const PROXY_PORT = 3128;
const PROXY_VARIABLES = ['HTTP_PROXY', 'HTTPS_PROXY', 'ALL_PROXY'].flatMap((name) => [name, name.toLowerCase()]);

const OWN_USER = ['--die-with-parent', '--unshare-user'];
export const ISOLATION = [
  ...OWN_USER,
  ...'--new-session --unshare-pid --unshare-ipc --proc /proc --dev /dev --cap-drop ALL'.split(' '),
  // apply-seccomp makes a user namespace of its own, into which root can't be mapped without this.
  ...(process.getuid?.() === 0 ? ['--cap-add', 'CAP_SETFCAP'] : []),
];

/**
 * Runs in the proxy's folder. It offers the proxy's socket as a port, waits until that listens, and goes on.
 * socat stays in the wrapper's process group, and is ended with that.
 */
const BRIDGE = `"$0" TCP4-LISTEN:${PROXY_PORT},bind=127.0.0.1,fork,reuseaddr UNIX-CONNECT:proxy >/dev/null 2>&1 ${OPTIONS_FD}<&- &
"$0" -u /dev/null TCP4:127.0.0.1:${PROXY_PORT},retry=2000,interval=0.005 && exec "$@"`;

/** The whole command line. The confined command's words are only ever arguments. */
export function commandLine({ programs, sandbox, userHome }: Order, words: string[]): string[] {
  const { bwrap, prlimit, socat } = programs;
  const network = socat
    ? [bwrap, '--dev-bind', '/', '/', ...OWN_USER, '--unshare-net', '--', '/bin/sh', '-c', BRIDGE, socat]
    : [];
  const seccomp = join(ownFolder(userHome), 'apply-seccomp');
  return [
    ...network,
    prlimit,
    `--cpu=${sandbox.cpuSeconds}:${sandbox.cpuSeconds + 1}`,
    '--core=0',
    '--',
    bwrap,
    '--args',
    String(OPTIONS_FD),
    '--',
    seccomp,
    ...words,
  ];
}

/** What bubblewrap reads from a descriptor, where the environment's secrets don't show in the process list. */
export function optionsOf({ programs, cwd, env }: Order, mounts: Mount[]): string[] {
  // The SRT_ variables would have apply-seccomp open a socket before it forbids them.
  const passed = Object.entries(env).filter(([name]) => !/^((https?|all|no)_proxy$|SRT_)/i.test(name));
  const proxy = [
    ...PROXY_VARIABLES.map((name) => [name, `http://127.0.0.1:${PROXY_PORT}`]),
    ['NODE_USE_ENV_PROXY', '1'],
  ];
  const options = [
    ...optionFor({ kind: 'read', path: '/', source: '/' }),
    ...mounts.flatMap(optionFor),
    ...mounts.flatMap(({ kind, path }) => (kind === 'hide' ? ['--remount-ro', path] : [])),
    ...ISOLATION,
    ...(programs.socat ? [] : ['--unshare-net']),
    '--chdir',
    cwd,
    ...[...passed, ...(programs.socat ? proxy : [])].flatMap((pair) => ['--setenv', ...pair]),
  ];
  // A NUL ends an option, so what follows one would be an option of its own.
  if (options.some((option) => option.includes('\0'))) throw new Error('Its environment has a NUL character.');
  return options;
}

function optionFor(mount: Mount): string[] {
  if (!('source' in mount))
    return mount.kind === 'hide' ? ['--tmpfs', mount.path] : ['--ro-bind', '/dev/null', mount.path];
  return [{ read: '--ro-bind', write: '--bind', link: '--symlink' }[mount.kind], mount.source, mount.path];
}
