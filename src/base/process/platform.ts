import { execFile } from 'node:child_process';
import { existsSync, readdirSync, readFileSync } from 'node:fs';
import { win32 } from 'node:path';

type Command = [command: string, args: string[]];

/** All that differs between operating systems in starting and ending a server. */
export interface Platform {
  /** The variables that a program needs to run at all. */
  systemVariables: string[];
  /** Names that give the same key are the same variable. */
  variableKey(name: string): string;
  /** Whether a server leads a process group of its own, which one signal reaches. */
  processGroups: boolean;
  /** Whether a command may be a `.cmd` or `.bat` file, which only `cmd.exe` runs. */
  batchFiles: boolean;
  /** Prints the PATH of the user's terminal between two marks. */
  loginPath?(env: NodeJS.ProcessEnv, mark: string): Command;
  /** Ends a whole tree, where signals can't. */
  killTree?(pid: number, env: NodeJS.ProcessEnv): Command;
  /** Ends a server's group if its own input ends without a line, as it does when we die. */
  watchdog?(pid: number): Command;
  /** Those of the processes that still exist, and all below them, including those that have left their group. */
  family(roots: number[]): number[] | Promise<number[]>;
  /** How often `family` is cheap enough to ask for. */
  lookEveryMs?: number;
}

const posix: Platform = {
  systemVariables: [
    'PATH',
    'HOME',
    'USER',
    'LOGNAME',
    'SHELL',
    'TERM',
    'TMPDIR',
    'TZ',
    'LANG',
    'LC_ALL',
    'LC_CTYPE',
    'XDG_CACHE_HOME',
    'XDG_CONFIG_HOME',
    'XDG_DATA_HOME',
    'XDG_STATE_HOME',
    'XDG_RUNTIME_DIR',
    'DISPLAY',
    'WAYLAND_DISPLAY',
    'XAUTHORITY',
  ],
  variableKey: (name) => name,
  processGroups: true,
  batchFiles: false,
  // Interactive too, because version managers such as nvm are set up in the interactive start-up file.
  loginPath: (env, mark) => [env.SHELL || '/bin/sh', ['-i', '-l', '-c', `echo ${mark}; printenv PATH; echo ${mark}`]],
  watchdog: (pid) => [
    '/bin/sh',
    ['-c', 'read _ || { kill -TERM "-$1" && sleep 1 && kill -KILL "-$1"; }', 'postern-watchdog', String(pid)],
  ],
  lookEveryMs: 10_000,
  async family(roots) {
    const table = await new Promise<string>((resolve) =>
      execFile('/bin/ps', ['-A', '-o', 'pid=', '-o', 'ppid='], { timeout: 2000 }, (_error, text) => resolve(text)),
    );
    return familyInTable(table, roots);
  },
};

const linux: Platform = {
  ...posix,
  lookEveryMs: 1000,
  family: (roots) =>
    walk(
      roots.filter((pid) => existsSync(`/proc/${pid}`)),
      childrenInProc,
    ),
};

const windows: Platform = {
  systemVariables: [
    'PATH',
    'PATHEXT',
    'COMSPEC',
    'OS',
    'SYSTEMDRIVE',
    'SYSTEMROOT',
    'WINDIR',
    'TEMP',
    'TMP',
    'HOME',
    'USERNAME',
    'USERDOMAIN',
    'USERPROFILE',
    'HOMEDRIVE',
    'HOMEPATH',
    'APPDATA',
    'LOCALAPPDATA',
    'PROGRAMDATA',
    'PROGRAMFILES',
    'PROGRAMFILES(X86)',
    'PROGRAMW6432',
    'PROCESSOR_ARCHITECTURE',
  ],
  variableKey: (name) => name.toUpperCase(),
  processGroups: false,
  batchFiles: true,
  // By its full path, because Windows looks for a bare name in the current folder first.
  killTree: (pid, env) => [
    win32.join(env.SYSTEMROOT ?? 'C:\\Windows', 'System32', 'taskkill.exe'),
    ['/PID', String(pid), '/T', '/F'],
  ],
  family: () => [],
};

export function platformOf(name: NodeJS.Platform = process.platform): Platform {
  if (name === 'win32') return windows;
  return name === 'linux' ? linux : posix;
}

/** Reads the lines of `ps`, each a process and its parent. */
export function familyInTable(table: string, roots: number[]): number[] {
  const rows = [...table.matchAll(/(\d+) +(\d+)/g)].map((row) => ({ pid: Number(row[1]), parent: Number(row[2]) }));
  const living = roots.filter((pid) => rows.some((row) => row.pid === pid));
  return walk(living, (pid) => rows.filter((row) => row.parent === pid).map((row) => row.pid));
}

function childrenInProc(pid: number): number[] {
  try {
    return readdirSync(`/proc/${pid}/task`)
      .flatMap((thread) => readFileSync(`/proc/${pid}/task/${thread}/children`, 'utf8').match(/\d+/g) ?? [])
      .map(Number);
  } catch {
    // It has ended already.
    return [];
  }
}

function walk(roots: number[], childrenOf: (pid: number) => number[]): number[] {
  const found = new Set(roots);
  for (const pid of found) for (const child of childrenOf(pid)) found.add(child);
  return [...found];
}
