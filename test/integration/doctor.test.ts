import assert from 'node:assert/strict';
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { existsSync } from 'node:fs';
import { createServer as createSocketServer } from 'node:net';
import { join } from 'node:path';
import { describe, test } from 'node:test';
import { toNodeHandler } from '@modelcontextprotocol/node';
import { createMcpHandler } from '@modelcontextprotocol/server';
import { McpServer } from '@modelcontextprotocol/sdk/server/mcp.js';
import { StreamableHTTPServerTransport } from '@modelcontextprotocol/sdk/server/streamableHttp.js';
import { runDoctor } from '../../src/doctor/doctor.ts';
import { DOCTOR_RULES } from '../../src/doctor/rules.ts';
import { createServer } from '../fixtures/wire/official.mjs';
import { openHost, USER } from '../support/host.ts';
import { eventually, everything, filesystem, fixture, scratch } from '../support/scratch.ts';
import { httpPeer, isAlive, serveHttp } from '../support/wire.ts';

/** A busy machine can make any server slow. */
const BY_THE_CLOCK = ['slow-start', 'slow-list', 'unclean-exit'];
const PATIENCE_MS = 120_000;
const patient = (...faults) => fixture('patient.mjs', ...faults);
const rulesOf = ({ findings }, timed = []) =>
  [...new Set<string>(findings.map(({ rule }) => rule))]
    .filter((rule) => !BY_THE_CLOCK.includes(rule) || timed.includes(rule))
    .sort();
const errorsOf = ({ findings }) => findings.filter(({ severity }) => severity === 'error');

function hostFor(t, entry, tools?) {
  const box = scratch(t);
  const env = tools && { PATIENT_TOOLS: box.write('tools.json', tools) };
  box.servers({ it: { env, timeoutMs: PATIENCE_MS, ...entry } });
  return openHost(box);
}

const tool = (changes) => ({
  name: 'extra',
  description: 'Does more.',
  inputSchema: { type: 'object', properties: {} },
  annotations: { readOnlyHint: true },
  ...changes,
});
const taking = (schema, more = {}) =>
  tool({ inputSchema: { type: 'object', properties: { a: { description: 'A.', ...schema } }, ...more } });

const FAULTS: Array<[faults: string, rules: string, says?: RegExp]> = [
  [
    'banner twice bare broken-json pretty latin1',
    'duplicate-response invalid-envelope invalid-json invalid-utf8 stdout-text wrong-framing',
  ],
  ['oversize', 'oversize-frame'],
  ['cut-off', 'crash partial-frame', /before it answered resources\/list/],
  ['retypes-ids nameless', 'schema-violation unmatched-response', /came back as a number/],
  ['ignores-discover', 'unanswered-request', /-32601/],
  ['dies-on-discover', 'unknown-method', /server\/discover.*exited with code 9/],
  ['hangs-on-discover', 'unknown-method', /made it stop answering/],
  ['fragile', 'crash unknown-method', /before it answered postern\/no-such-method/],
  [
    'echoes-version no-ping wrong-code any-cursor',
    'invalid-cursor ping unknown-method version-negotiation',
    /1900-01-01/,
  ],
  ['own-version number-ids', 'request-id version-negotiation', /with the id 0 it got the error -32600/],
  ['loops boastful', 'invalid-cursor missing-capability paging-loop', /"completions"/],
  ['undeclared exits-badly', 'unclean-exit undeclared-capability', /does not declare "tools"/],
  ['slow-start slow-list lingers', 'slow-list slow-start unclean-exit', /still running/],
  ['modern', 'no-handshake'],
  ['modern any-version', 'no-handshake version-refusal'],
  ['broken', 'no-connection', /exited with code 5.*the database refused us/],
];

const DEFINITIONS: Array<[tool: object, rule: string, says: RegExp]> = [
  [tool({ name: 'echo' }), 'duplicate-name', /"echo" is listed twice/],
  [tool({ inputSchema: { properties: {} } }), 'schema-violation', /inputSchema\.type/],
  [taking({ type: 'str' }), 'invalid-schema', /\/properties\/a\/type/],
  [taking({ required: true }), 'invalid-schema', /\/properties\/a\/required must be array/],
  [taking({ type: 'array', items: [{}] }), 'invalid-schema', /items.*2020-12/],
  [tool({ outputSchema: { type: 'object', $ref: '#/$defs/gone' } }), 'invalid-schema', /output.*leads nowhere/],
  [tool({ name: 'files.read' }), 'unportable-name', /"files\.read"/],
  [taking({ type: 'array' }), 'unportable-schema', /no "items"/],
  [taking({}, { anyOf: [{}] }), 'unportable-schema', /"anyOf" at the top/],
  [taking({}, { required: ['b'] }), 'unportable-schema', /requires "b"/],
  [taking({ $ref: 'https://example.com/a.json' }), 'unportable-schema', /another document/],
  [taking({}, { properties: { 'a[]': { description: 'A.' } } }), 'unportable-schema', /"a\[\]"/],
  [tool({ inputSchema: { type: 'object' } }), 'unportable-schema', /no "properties"/],
  [tool({ description: ' ' }), 'missing-description', /1 tool has no description/],
  [taking({ description: undefined }), 'missing-description', /an argument with no description/],
  [tool({ annotations: undefined }), 'missing-annotations', /1 tool has/],
  [tool({ description: 'word '.repeat(3000) }), 'token-cost', /The tool .* costs about/],
];

describe('doctor', { concurrency: 4 }, () => {
  for (const [faults, rules, says = /./] of FAULTS) {
    test(`${faults}: ${rules}`, async (t) => {
      const timeoutMs = faults.startsWith('hangs') ? 8000 : PATIENCE_MS;
      const report = await runDoctor(hostFor(t, { ...patient(...faults.split(' ')), timeoutMs }), 'it');
      assert.deepEqual(rulesOf(report, rules.split(' ')), rules.split(' '));
      assert.match(report.findings.map(({ message }) => message).join('\n'), says);
      for (const { rule, evidence } of report.findings) assert.ok(evidence[0]?.text, `${rule} has evidence`);
    });
  }

  test('each faulty definition gives one finding, with the tool as its evidence', async (t) => {
    const tools = DEFINITIONS.map(([one], index) => (one.name === 'extra' ? { ...one, name: `t${index}` } : one));
    const sound = [
      taking({ type: 'array', items: [{}] }, { $schema: 'http://json-schema.org/draft-07/schema#' }),
      { ...taking({ $ref: '#/$defs/a~1b' }, { $defs: { 'a/b': { items: { $ref: '#' } } } }), name: 'tree' },
    ];
    const { findings } = await runDoctor(hostFor(t, patient(), [...tools, ...sound]), 'it');
    const left = new Set(findings.filter(({ rule }) => !BY_THE_CLOCK.includes(rule)));
    for (const [index, [, rule, says]] of DEFINITIONS.entries()) {
      const found = [...left].find((one) => one.rule === rule && says.test(one.message));
      assert.ok(found, `${rule} ${says} in ${JSON.stringify(findings.map(({ message }) => message))}`);
      assert.equal(/"name":"([^"]*)"/.exec(found.evidence[0].text)[1], tools[index].name);
      left.delete(found);
    }
    assert.deepEqual([...left], []);
  });

  test('every rule has a fixture and a row in the manual', (t) => {
    const tripped = [...FAULTS.flatMap(([, rules]) => rules.split(' ')), ...DEFINITIONS.map(([, rule]) => rule)];
    assert.deepEqual([...new Set([...tripped, 'failed-call'])].sort(), Object.keys(DOCTOR_RULES).sort());
    const manual = scratch(t).read(join(import.meta.dirname, '../../docs/authoring.md'));
    for (const [rule, { severity }] of Object.entries(DOCTOR_RULES)) {
      assert.match(manual, new RegExp(`\\| \`${rule}\` +\\| ${severity} `));
    }
  });

  test('thousands of tools give a bounded report', async (t) => {
    const tools = Array.from({ length: 3000 }, (_, index) => tool({ name: `a.${index}` }));
    const report = await runDoctor(hostFor(t, patient(), tools), 'it');
    assert.deepEqual(rulesOf(report), ['token-cost', 'unportable-name']);
    const names = report.findings.filter(({ rule }) => rule === 'unportable-name');
    assert.equal(names.length, 20);
    assert.match(names.at(-1).message, /2,980 more findings/);
    assert.equal(report.figures[0].tools, 3002);
  });

  const official = {
    'server-everything': [everything, ['2025-11-25']],
    'server-filesystem': [() => filesystem(import.meta.dirname), ['2025-11-25']],
    'SDK 2 on stdio': [() => fixture('wire/official.mjs', 'stdio'), ['2026-07-28', '2025-11-25']],
    'SDK 2 on HTTP': [(t) => served(t, toNodeHandler(createMcpHandler(createServer))), ['2026-07-28', '2025-11-25']],
    'SDK 1 on HTTP': [(t) => served(t, firstSdkHandler()), ['2025-11-25']],
    'HTTP+SSE behind a plain url': [
      async (t) => ({ url: (await httpPeer(t, { sse: true, revision: '2024-11-05' })).launch.url }),
      ['2024-11-05'],
      ['ping'],
    ],
  };
  for (const [name, [entry, revisions, errors = []]] of Object.entries(official)) {
    test(`${name} raises no false error`, async (t) => {
      const report = await runDoctor(hostFor(t, await entry(t)), 'it');
      assert.deepEqual(
        errorsOf(report).filter(({ rule }) => !errors.includes(rule)),
        [],
      );
      assert.deepEqual(
        report.figures.map(({ revision }) => revision),
        revisions,
      );
      assert.ok(report.figures.every(({ tools, tokens }) => tools > 0 && tokens > 0));
    });
  }

  test('a server on a socket is examined, and hanging up is a crash', async (t) => {
    for (const [faults, rules] of [
      [[], []],
      [
        ['banner', 'cut-off'],
        ['crash', 'partial-frame', 'stdout-text'],
      ],
    ]) {
      const report = await runDoctor(hostFor(t, await onSocket(t, patient(...faults))), 'it');
      assert.deepEqual([rulesOf(report), report.figures[0].tools], [rules, 2]);
    }
  });

  test('a server that cannot be reached is a finding with the cause', async (t) => {
    const gone = await serveHttp(t, () => undefined);
    await new Promise((done) => gone.server.close(done));
    const page = await serveHttp(t, (_request, response) => response.writeHead(404).end('<p>Nothing</p>'));
    for (const [entry, cause] of [
      [{ command: './no-such-program' }, /no-such-program/],
      [{ ...patient('mute'), timeoutMs: 300 }, /did not answer within/],
      [{ url: gone.launch.url }, /nothing is listening/],
      [{ url: page.launch.url }, /HTTP 404/],
    ]) {
      const { findings } = await runDoctor(hostFor(t, entry), 'it');
      assert.deepEqual(
        findings.map(({ rule }) => rule),
        ['no-connection'],
      );
      assert.match(findings[0].message, cause);
    }
  });

  test('a probe cannot call a tool, and ends with its server or when it is cancelled', async (t) => {
    const host = hostFor(t, patient('mute'));
    const events = [];
    const probe = await host.probe('it', { tap: (event) => events.push(event) });
    await assert.rejects(probe.ask(1, 'tools/call', { name: 'echo' }), { code: 'denied' });
    assert.deepEqual(
      events.map(({ kind }) => kind),
      ['start'],
    );
    const pending = assert.rejects(probe.ask(2, 'ping'), { code: 'cancelled' });
    await host.servers.untrust('it');
    await pending;
    assert.equal(isAlive(events[0].pid), false);

    const box = scratch(t);
    const log = join(box.root, 'log');
    box.servers({ it: { ...patient('mute'), env: { PATIENT_LOG: log } } });
    const abort = new AbortController();
    const cancelled = assert.rejects(runDoctor(openHost(box), 'it', abort), { code: 'cancelled' });
    await eventually(() => existsSync(log));
    abort.abort();
    await cancelled;
  });

  test('a call that is asked for takes the gate, and its traffic is checked', async (t) => {
    const host = hostFor(t, patient('prints-in-call'));
    const result = { content: [{ type: 'text', text: 'No tea' }], isError: true };
    const report = await runDoctor(host, 'it', { call: { tool: 'echo', args: { result }, caller: USER } });
    assert.deepEqual(rulesOf(report), ['failed-call', 'stdout-text']);
    const { evidence } = report.findings.find(({ rule }) => rule === 'failed-call');
    assert.deepEqual(
      evidence.map(({ dir }) => dir),
      ['out', 'in'],
    );
    const write = { tool: 'note', args: {}, caller: USER };
    await assert.rejects(runDoctor(host, 'it', { call: write }), { code: 'approval_required' });
  });

  test('the CLI needs trust, calls no tool, masks secrets, and exits 1 on an error', async (t) => {
    const box = scratch(t);
    const secret = 'hunter2-hunter2-hunter2';
    const env = { PATIENT_LOG: join(box.root, 'log'), PATIENT_KEY: secret };
    const config = box.servers({ well: { ...patient(), env }, ill: { ...patient('banner'), env } });
    const refused = await box.cli(['doctor', 'well', '--json']);
    assert.deepEqual([refused.status, refused.json.error.code, existsSync(env.PATIENT_LOG)], [3, 'untrusted', false]);

    const [well, ill, text] = await Promise.all(
      [['well', '--json'], ['ill', '--json'], ['ill']].map((args) => box.cli(['doctor', ...args, '--config', config])),
    );
    assert.deepEqual([well.status, Object.keys(well.json), rulesOf(well.json)], [0, ['findings'], []]);
    assert.deepEqual([ill.status, text.status], [1, 1]);
    const { evidence, ...finding } = ill.json.findings[0];
    assert.deepEqual(finding, {
      rule: 'stdout-text',
      severity: 'error',
      message: 'This is not an MCP message, and many clients disconnect when they meet it.',
      suggestion: DOCTOR_RULES['stdout-text'].fix,
      spec: 'https://modelcontextprotocol.io/specification/2025-11-25/basic/transports#stdio',
    });
    assert.match(evidence[0].text, /^Listening with \[masked-by-postern\] ⟨U\+001B⟩/);
    assert.match(text.stdout, /^error stdout-text: [^]*\nill: 1 error, \d warnings?\n {2}MCP 2025-11-25: started in/);
    assert.ok(!text.stdout.includes(secret) && !text.stdout.includes('\u001b'));
    assert.doesNotMatch(box.read(env.PATIENT_LOG), /tools\/call/);
  });
});

async function served(t, handle) {
  return { url: (await serveHttp(t, handle)).launch.url };
}

/** A process for each connection, as inetd does it. */
async function onSocket(t, { command, args }) {
  const server = createSocketServer((socket) => {
    const child = spawn(command, args);
    for (const stream of [socket, child.stdin]) stream.on('error', () => undefined);
    socket.on('close', () => child.kill()).pipe(child.stdin);
    child.stdout.pipe(socket);
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  t.after(() => server.close());
  return { url: `tcp://127.0.0.1:${server.address().port}` };
}

/** Sessions as the first SDK's examples keep them. */
function firstSdkHandler() {
  const sessions = new Map();
  return async (request, response, message) => {
    let transport = sessions.get(request.headers['mcp-session-id']);
    if (!transport) {
      transport = new StreamableHTTPServerTransport({
        sessionIdGenerator: () => crypto.randomUUID(),
        onsessioninitialized: (id) => void sessions.set(id, transport),
      });
      const server = new McpServer({ name: 'first', version: '1' });
      server.registerTool('hello', { description: 'Greets.' }, () => ({ content: [] }));
      await server.connect(transport);
    }
    await transport.handleRequest(request, response, message);
  };
}
