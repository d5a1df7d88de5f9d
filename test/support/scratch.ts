import { spawn } from 'node:child_process';
import { mkdirSync, mkdtempSync, readFileSync, realpathSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join, resolve } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';

export const ROOT = resolve(import.meta.dirname, '../..');
export const CLI = join(ROOT, 'dist/cli.js');

const official = (name) => join(ROOT, `node_modules/@modelcontextprotocol/server-${name}/dist/index.js`);

/** Config entries for real servers. */
export const everything = () => ({ command: process.execPath, args: [official('everything')] });
export const filesystem = (...folders) => ({ command: process.execPath, args: [official('filesystem'), ...folders] });
export const fixture = (name, ...args) => ({
  command: process.execPath,
  args: [join(ROOT, 'test/fixtures', name), ...args],
});

/** A workspace, a state folder and a user's home folder of the test's own, removed when it ends. */
export function scratch(t?) {
  const root = realpathSync(mkdtempSync(join(tmpdir(), 'postern-')));
  const workspace = join(root, 'workspace');
  const userHome = join(root, 'user');
  const home = join(root, 'state');
  for (const folder of [workspace, userHome]) mkdirSync(folder);
  const env: NodeJS.ProcessEnv = {
    PATH: process.env.PATH,
    HOME: userHome,
    POSTERN_HOME: home,
    POSTERN_WORKSPACE_TOOLS: 'off',
  };
  const cleanups: Array<() => unknown> = [];

  const remove = async () => {
    for (const cleanup of cleanups.reverse()) await cleanup();
    rmSync(root, { recursive: true, force: true, maxRetries: 5 });
  };
  t?.after(remove);

  /** Writes text or bytes as they are, and anything else as JSON. A relative path is in the workspace. */
  const write = (path, content) => {
    const file = resolve(workspace, path);
    mkdirSync(dirname(file), { recursive: true });
    const raw = typeof content === 'string' || content instanceof Uint8Array;
    writeFileSync(file, raw ? content : JSON.stringify(content, undefined, 2));
    return file;
  };

  const start = (args, extraEnv = {}) =>
    spawn(process.execPath, [CLI, ...args], { cwd: workspace, env: { ...env, ...extraEnv } });

  /** Runs the built CLI with no terminal. `json` is its output parsed, and `lines` its JSON lines. */
  const cli = async (args, extraEnv = {}) => {
    const child = start(args, extraEnv);
    child.stdin.end();
    let stdout = '';
    let stderr = '';
    child.stdout.setEncoding('utf8').on('data', (text) => (stdout += text));
    child.stderr.setEncoding('utf8').on('data', (text) => (stderr += text));
    const status = await new Promise<number | null>((done) => child.on('close', done));
    return {
      status,
      stdout,
      stderr,
      get json() {
        return JSON.parse(stdout);
      },
      get lines() {
        return stdout
          .split('\n')
          .filter(Boolean)
          .map((line) => JSON.parse(line));
      },
    };
  };

  return {
    root,
    workspace,
    userHome,
    home,
    env,
    write,
    read: (path) => readFileSync(resolve(workspace, path), 'utf8'),
    /** Writes the workspace's `.postern/mcp.json`. */
    servers: (mcpServers) => write('.postern/mcp.json', { mcpServers }),
    start,
    cli,
    /** Runs before the folders are removed, last first. */
    defer: (cleanup) => void cleanups.push(cleanup),
    remove,
  };
}

/** Waits for `probe` to give something truthy, and returns it. */
export async function eventually(probe, timeoutMs = 60_000) {
  const deadline = Date.now() + timeoutMs;
  for (;;) {
    const value = await probe();
    if (value) return value;
    if (Date.now() > deadline) throw new Error(`Still not true after ${timeoutMs} ms: ${probe}`);
    await sleep(20);
  }
}
