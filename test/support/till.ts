import { existsSync, readFileSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { readAudit } from '../../src/records/audit/read.ts';
import { AGENT } from './host.ts';
import { reader, tool } from './recorder.ts';
import { fixture } from './scratch.ts';

export const TILL_TOOLS = [tool('charge'), tool('price', { idempotentHint: true }), reader('balance')];
export const ALLOW_ALL = { action: 'allow', server: 'till' };

/** Configures the server `till`, with `settings` in its entry, and tells the test what reached it. */
export function till(box, settings = {}, rules: object[] = [ALLOW_ALL]) {
  const at = (name) => join(box.root, 'till', name);
  const entries = (key) =>
    (existsSync(at('log')) ? readFileSync(at('log'), 'utf8') : '')
      .split('\n')
      .slice(0, -1)
      .map((line) => JSON.parse(line))
      .filter((entry) => key in entry);
  const server = {
    entries,
    calls: () => entries('call').map(({ args }) => args.n),
    define: (tools) => box.write(at('tools.json'), tools),
    configure: (more) => box.servers({ till: { ...fixture('till.mjs', at('')), ...more } }),
    rules: (next) => box.write(join(box.home, 'policy.json'), { rules: next }),
    /** Lets the calls that have `until: name` answer. */
    release: (name) => box.write(at(name), ''),
    down: () => box.write(at('down'), ''),
    up: () => rmSync(at('down'), { force: true }),
  };
  server.define(TILL_TOOLS);
  server.configure(settings);
  server.rules(rules);
  return server;
}

export const callTill = (host, name, args, context?, more = {}) =>
  host.callTool({
    server: 'till',
    tool: name,
    args,
    caller: AGENT,
    meta: context && { 'postern/context': context },
    ...more,
  });

export const textOf = ({ result }) => result.content[0].text;

/** The error of a call that must fail. */
export const failureOf = (call) =>
  call.then(
    (value) => Promise.reject(new Error(`It did not fail: ${JSON.stringify(value)}`)),
    (error) => error,
  );

/** Closes the host first, so that all of its audit is written. */
export async function auditOf(host) {
  await host.close();
  const entries: any[] = [];
  for await (const batch of readAudit(host.options.home)) entries.push(...batch);
  return entries;
}
