import { existsSync, readFileSync, renameSync } from 'node:fs';
import { join } from 'node:path';
import { fixture } from './scratch.ts';

export const tool = (name, annotations?, more = {}) => ({
  name,
  inputSchema: { type: 'object' },
  annotations,
  ...more,
});
export const reader = (name, more = {}) => tool(name, { readOnlyHint: true }, more);

/** A real server with the given tools, which tells the test what reached it. */
export function recorder(box, tools, name = 'recorder') {
  const definitions = join(box.root, `${name}.json`);
  const log = join(box.root, `${name}.log`);
  const define = (next) => renameSync(box.write(`${definitions}.next`, next), definitions);
  define(tools);
  const entries = (key) =>
    (existsSync(log) ? readFileSync(log, 'utf8') : '')
      .split('\n')
      .slice(0, -1)
      .map((line) => JSON.parse(line))
      .filter((entry) => key in entry);
  return {
    entry: fixture('recorder.mjs', definitions, log),
    define,
    calls: () => entries('call'),
    starts: () => entries('start').map(({ start }) => start),
    cancellations: () => entries('cancelled'),
  };
}
