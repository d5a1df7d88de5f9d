// What the scale benchmark times through the CLI and the gateway. Each work checks its answer.
import assert from 'node:assert/strict';
import { join } from 'node:path';
import { Tokens } from '../../src/policy/tokens.ts';
import { connectAgent } from '../support/agents.ts';
import { openHost, USER } from '../support/host.ts';
import { send, startGateway, stateless } from '../support/httpGateway.ts';
import { modelEndpoint } from '../support/modelEndpoint.ts';
import { calling } from '../support/project.ts';
import { recorder } from '../support/recorder.ts';
import { eventually, fixture } from '../support/scratch.ts';
import { callTill, failureOf, till } from '../support/till.ts';
import * as input from './scaleInputs.ts';
import { trustAll } from './trust.ts';

export const ROUNDS = 3;
const { hex, prose, times, toolName } = input;

export type Works = Record<string, (round: number) => Promise<unknown>>;

/** Each work is run `ROUNDS` times, or once if its name starts with "first" or "all". */
export const GROUPS: Record<string, [usual: number, of: string, prepare: (box, size: number) => Promise<Works>]> = {
  servers: [
    50,
    'servers configured',
    async (box, size) => {
      box.servers(input.configured(size));
      await trustAll(box);
      const host = openHost(box);
      const call = (at) => host.callTool({ server: 'c0', tool: 'echo', args: { text: prose(at) }, caller: USER });
      return {
        servers: cli(box, 'servers', `c${size - 1}`),
        call: cli(box, ECHO, 'hello'),
        '500 calls in a host': () => each(500, call),
      };
    },
  ],
  running: [
    5,
    'servers of 20 tools, each with 20 rules',
    async (box, size) => {
      box.servers(input.runnable(box, size));
      input.writeRules(box, size * 20);
      await trustAll(box);
      const agent = await connectAgent(box, '2.x', ['--headless']);
      const search = (at) => answers(agent.call('search_tools', { query: prose(at, 4) }), 'inputSchema');
      return {
        'first list, which starts them': cli(box, 'list', `s${size - 1}`),
        'first gateway tools/list, which starts them': agent.names,
        'gateway tools/list': agent.names,
        'first search_tools': () => search(0),
        '10 of search_tools': () => each(10, search),
      };
    },
  ],
  rules: [
    100,
    'rules',
    async (box, size) => {
      await trusted(box, input.configured(1));
      input.writeRules(box, size);
      const agent = await connectAgent(box, '2.x', ['--headless']);
      const call = (at) => answers(agent.call('c0__echo', { text: `hello ${at}`, path: `src/${at}.ts` }), 'hello');
      await call(0);
      return { call: cli(box, ECHO, 'hello'), '200 gateway calls': () => each(200, call) };
    },
  ],
  audit: [
    10_000,
    'calls in the audit',
    async (box, size) => {
      await trusted(box, input.configured(1));
      await input.writeAudit(box, size);
      return {
        call: cli(box, ECHO, 'hello'),
        'audit --last 20': cli(box, 'audit --last 20', 'echo'),
        'all of audit': cli(box, 'audit', hex(0)),
        'audit --filter': cli(box, ['audit', '--filter', 'server:s3 -outcome:ok branch'], 's3'),
        'audit --trace': cli(box, `audit --trace ${hex(size / 2)}`, hex(size / 2 + 19, 8)),
        'audit verify': cli(box, 'audit verify', 'intact'),
      };
    },
  ],
  undo: [
    50,
    'calls that can be undone',
    async (box, size) => {
      await trusted(box, input.configured(1));
      const touch = (at) => ({ path: box.write(`src/${at}.ts`, prose(at, 300)), text: 'more' });
      box.write(join(box.home, 'policy.json'), { rules: [{ action: 'allow', tool: 'touch' }] });
      await inHost(box, (host) =>
        each(size, (at) => host.callTool({ server: 'c0', tool: 'touch', args: touch(at), caller: USER })),
      );
      return {
        'call that writes': (round) =>
          cli(box, ['call', 'c0', 'touch', '--args', JSON.stringify(touch(size + round))], 'touched')(),
        undo: cli(box, 'undo', 'Undid'),
      };
    },
  ],
  files: [
    20,
    'files in one patch',
    async (box, size) => {
      delete box.env.POSTERN_WORKSPACE_TOOLS;
      const hunk = (at) =>
        `--- a/src/${at % 7}/${at}.ts\n+++ b/src/${at % 7}/${at}.ts\n@@ -1 +1 @@\n-${prose(at)}\n+new\n`;
      times(size, (at) => box.write(`src/${at % 7}/${at}.ts`, `${prose(at)}\n`));
      box.write('args.json', { patch: times(size, hunk).join('') });
      return {
        'first call of apply_patch': cli(box, 'call workspace apply_patch --yes --args @args.json', '0.ts'),
        'first undo': cli(box, 'undo', `${size} files`),
      };
    },
  ],
  frames: [
    5000,
    'frames',
    async (box, size) => {
      const file = await input.writeFrames(box, size);
      const frames = (filter) => cli(box, ['frames', file, '--filter', filter], toolName(7));
      return {
        'all frames': frames(''),
        'frames by field': frames('status:error size:>200'),
        'frames by text': frames(hex(7)),
      };
    },
  ],
  catalog: [
    200,
    'tools of one server',
    async (box, size) => {
      const server = recorder(box, input.tools(size));
      await trusted(box, { s: server.entry });
      box.write('before.json', (await box.cli(['snapshot', 's', '--json'])).stdout);
      server.define(input.tools(size, 'later'));
      return {
        list: cli(box, 'list s', toolName(size - 1)),
        doctor: cli(box, 'doctor s', 's: '),
        snapshot: cli(box, 'snapshot s', toolName(size - 1)),
        diff: cli(box, 'diff s before.json', toolName(size - 1)),
      };
    },
  ],
  test: [
    50,
    'saved calls',
    async (box, size) => {
      await trusted(box, input.configured(1));
      const saved = (at) => ({
        name: `call ${at}`,
        server: 'c0',
        tool: 'echo',
        args: { text: prose(at) },
        expect: at % 2 ? { text: prose(at) } : { matches: '\\S+ \\S+' },
      });
      box.write('all.mcp-calls.jsonc', { version: 1, calls: times(size, saved) });
      return { test: cli(box, 'test', `${size} passed`) };
    },
  ],
  agent: [
    20,
    'steps of a task',
    async (box, size) => {
      await trusted(box, input.configured(1));
      const agent = await task(box, size, (at) => calling('c0__echo', { text: prose(at, 300) }, prose(at)));
      return { 'all of agent': agent, 'agent --list': cli(box, 'agent --list', 'Go on') };
    },
  ],
  plans: [
    15,
    'plans',
    async (box, size) => {
      await trusted(box, input.configured(1));
      const plan = (at) =>
        calling('propose_plan', { goal: `${prose(at)} ${at}`, tools: ['c0__touch'], paths: [`src/${at}`] });
      await (
        await task(box, size, plan)
      )();
      return { plans: cli(box, 'plans', 'agent'), 'plans last': cli(box, 'plans last', 'c0__touch') };
    },
  ],
  outbox: [
    30,
    'queued calls',
    async (box, size) => {
      const server = till(box, { outbox: true });
      await trustAll(box, { list: true });
      server.down();
      await inHost(box, (host) =>
        Promise.all(times(size, (n) => failureOf(callTill(host, 'charge', { n, memo: prose(n) })))),
      );
      return {
        outbox: cli(box, 'outbox', 'queued'),
        'call that is queued': cli(box, 'call till charge --json', 'outboxId'),
        'all of outbox send': async () => {
          server.up();
          await box.cli(['outbox', 'send']);
          assert.equal(server.calls().length, size + ROUNDS);
        },
      };
    },
  ],
  keys: [
    200,
    'stored keys',
    async (box, size) => {
      till(box);
      await inHost(box, (host) =>
        Promise.all(
          times(20, (lane) =>
            each(size / 20, (n) => callTill(host, 'charge', { n }, { idempotencyKey: hex([lane, n]) })),
          ),
        ),
      );
      const keyed = (round) => cli(box, `call till charge --context {"idempotencyKey":"k${round}"}`, ' by ')();
      return { 'call with a new key': keyed, 'call with a known key': keyed };
    },
  ],
  status: [
    20,
    'calls under way',
    async (box, size) => {
      const server = till(box);
      const host = openHost(box);
      const calls = Promise.allSettled(times(size, (n) => callTill(host, 'charge', { n, until: 'go' })));
      box.defer(() => (server.release('go'), calls));
      await eventually(async () => (await box.cli(['status', '--json'])).json.length === size);
      return { status: cli(box, 'status', 'charge') };
    },
  ],
  results: [
    1_000_000,
    'bytes in a result',
    async (box, size) => {
      await trusted(box, { t: fixture('trivial.mjs') });
      const agent = await connectAgent(box, '2.x', ['--headless']);
      const big = () => answers(agent.call('t__big', { bytes: size }), 'handle');
      const [handle] = /r_[\da-f]+/.exec(await big())!;
      const read = (args) => answers(agent.call('read_result', { handle, ...args }), 'totalBytes');
      return {
        'gateway call': big,
        '10 pages of read_result': () => each(10, (at) => read({ offset: (size / 10) * at })),
        'read_result search': (round) => read({ query: hex(round) }),
      };
    },
  ],
  tokens: [
    30,
    'tokens',
    async (box, size) => {
      await trusted(box, input.runnable(box, 4));
      const tokens: string[] = [];
      await each(size, async (at) => tokens.push((await new Tokens(box.home).add(`bot-${at}`)).token));
      const { url } = await startGateway(box);
      const call = async (at, name, args, expected) => {
        const reply = await send(url, stateless(tokens[at], 'tools/call', { name, arguments: args }));
        await answers(
          reply.ended.then(([{ result }]) => result),
          expected,
        );
      };
      const echo = (at) => call(at, `s0__${toolName(0)}`, { text: 'hello' }, 'hello');
      await echo(0);
      return {
        'token list': cli(box, 'token list', `bot-${size - 1}`),
        'first search_tools of each caller': () =>
          each(size, (at) => call(at, 'search_tools', { query: 'list' }, 'inputSchema')),
        '300 HTTP calls, by turns': () => each(300, (at) => echo(at % size)),
      };
    },
  ],
};

const ECHO = 'call c0 echo --args {"text":"hello"}';

const cli = (box, words: string | string[], expected: string) => async () => {
  const { stdout, stderr } = await box.cli(typeof words === 'string' ? words.split(' ') : words);
  assert.ok((stdout + stderr).includes(expected), `${String(words)}: ${stdout.slice(0, 500)}${stderr.slice(-500)}`);
};

async function answers(call: Promise<any>, expected: string): Promise<string> {
  const { text } = (await call).content[0];
  assert.ok(text.includes(expected), text.slice(0, 500));
  return text;
}

/** Runs the agent on a scripted model that takes this many steps. */
async function task(box, steps: number, turn: (at: number) => object) {
  const model = await modelEndpoint(undefined, [...times(steps, turn), { text: 'All done.' }]);
  box.defer(model.close);
  return cli(
    box,
    ['agent', 'Go on', '--yes', '--max-steps', '1000', '--max-tokens', '100000000', ...model.options],
    'All done.',
  );
}

async function trusted(box, servers) {
  box.servers(servers);
  await trustAll(box);
}

export async function each(count: number, work: (at: number) => Promise<unknown>) {
  for (let at = 0; at < count; at++) await work(at);
}

async function inHost(box, work: (host) => Promise<unknown>) {
  const host = openHost(box);
  await work(host).finally(() => host.close());
}
