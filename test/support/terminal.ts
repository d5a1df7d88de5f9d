import { spawn } from 'node:child_process';
import { CLI, eventually } from './scratch.ts';

/** Runs the built CLI in a terminal, and types each exchange's keys once its prompt has appeared. */
export async function converse(box, args: string[], exchanges: Array<[prompt: string, keys: string]>, env = {}) {
  const words = [process.execPath, CLI, ...args];
  // `script` lends the command a terminal. Its options differ between util-linux and BSD.
  const options =
    process.platform === 'linux'
      ? ['-qec', words.map((word) => `'${word}'`).join(' '), '/dev/null']
      : ['-q', '/dev/null', ...words];
  const child = spawn('script', options, { cwd: box.workspace, env: { ...box.env, ...env } });
  box.defer(() => child.kill());
  const closed = new Promise((done) => child.on('close', done));
  let screen = '';
  let seen = 0;
  child.stdout.setEncoding('utf8').on('data', (text) => (screen += text));
  for (const [prompt, keys] of exchanges) {
    await eventually(() => screen.includes(prompt, seen)).catch(() => {
      throw new Error(`Waited for "${prompt}", but saw:\n${screen}`);
    });
    seen = screen.length;
    child.stdin.write(keys);
  }
  return { status: await closed, screen };
}
