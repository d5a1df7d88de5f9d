import { spawnSync } from 'node:child_process';

/** Runs this test file again under `unshare`, with these options, and defines its tests only there. */
export function inOwnNamespace(options: string[], defineTests: () => void) {
  if (process.env.POSTERN_TEST_NAMESPACE) return defineTests();
  const words = [...options, process.execPath, ...process.execArgv, process.argv[1]];
  const env = { ...process.env, POSTERN_TEST_NAMESPACE: '1' };
  const { status, error } = spawnSync('unshare', words, { env, stdio: 'inherit' });
  if (error) throw error;
  process.exitCode = status ?? 1;
}
