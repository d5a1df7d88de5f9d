import assert from 'node:assert/strict';
import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { describe, test } from 'node:test';
import * as fc from 'fast-check';
import { appendCall } from '../../src/doctor/savedCalls/append.ts';
import { unmetBy } from '../../src/doctor/savedCalls/expectations.ts';
import { parseCalls, readCalls } from '../../src/doctor/savedCalls/read.ts';
import { runSavedCall } from '../../src/doctor/savedCalls/run.ts';
import { fillVariables, withVariables } from '../../src/doctor/savedCalls/variables.ts';
import { diffSince, takeSnapshot } from '../../src/doctor/snapshot.ts';
import { MASK, Redactor } from '../../src/records/redactor.ts';
import { openHost, USER } from '../support/host.ts';
import { filesystem, fixture, scratch } from '../support/scratch.ts';

const SECRET = 'hunter2-hunter2-hunter2';
const text = (words) => ({ content: [{ type: 'text', text: words }] });
const answering = (result, expect?, name?) => ({ name, server: 'it', tool: 'echo', args: { result }, expect });

function workspace(t) {
  const box = scratch(t);
  const env = { PATIENT_TOOLS: box.write('tools.json', []), PATIENT_KEY: SECRET, PATIENT_LOG: join(box.root, 'log') };
  const config = box.servers({ it: { ...fixture('patient.mjs'), env }, files: filesystem(box.workspace) });
  return { box, log: env.PATIENT_LOG, run: (...args) => box.cli([...args, '--config', config]) };
}

describe('snapshots and saved calls', { concurrency: 3 }, () => {
  test('a snapshot is stable and masked, reads back in each form, and shows what breaks', async (t) => {
    const { box, run } = workspace(t);
    const find = (mode) => ({
      name: 'find',
      description: `Uses ${SECRET}.\u202e\u009b\u{e0041} 👩‍💻`,
      inputSchema: { type: 'object', properties: { mode: { $ref: '#/$defs/mode' } }, $defs: { mode: { enum: mode } } },
    });
    const other = { name: 'aside', inputSchema: { type: 'object' } };
    box.write('tools.json', [find(['a', 'b']), other]);
    const forms = await Promise.all([run('snapshot', 'it'), run('snapshot', 'it', '--json'), run('list', '--json')]);
    const [pretty, compact] = forms;
    assert.deepEqual(pretty.json, compact.json);
    assert.deepEqual(
      [pretty.json.version, ...pretty.json.tools.map(({ name }) => name)],
      [1, 'aside', 'echo', 'find', 'note'],
    );
    assert.equal(pretty.json.tools[2].description, `Uses ${MASK}.\u202e\u009b\u{e0041} 👩‍💻`);

    box.write('tools.json', [other, Object.fromEntries(Object.entries(find(['a', 'b'])).reverse())]);
    const files = forms.map(({ stdout }, index) =>
      box.write(`${index}.json`, index === 0 ? `\uFEFF${stdout}` : stdout),
    );
    const [again, ...diffs] = await Promise.all([
      run('snapshot', 'it'),
      ...files.map((file) => run('diff', 'it', file)),
    ]);
    assert.equal(again.stdout, pretty.stdout);
    for (const { status, stdout } of diffs) assert.deepEqual([status, stdout], [0, 'No changes.\n']);

    box.write('tools.json', [find(['a', 'b', 'c']), other]);
    const widened = await run('diff', 'it', files[0], '--json');
    assert.deepEqual([widened.status, widened.json.compatible.length], [0, 1]);
    box.write('tools.json', [find(['a']), other]);
    const [narrowed, trusted] = await Promise.all([run('diff', 'it', files[0], '--json'), run('trust', 'it', '--yes')]);
    const message = 'The argument "mode" can no longer be "b".';
    const change = { subject: 'tool', name: 'find', breaking: true, kind: 'narrowed', message };
    assert.deepEqual([narrowed.status, narrowed.json], [1, { breaking: [change], compatible: [] }]);
    assert.ok(trusted.stderr.includes(`  | Breaking: ${message}\n`), trusted.stderr);
  });

  test('a file that is no snapshot is named as such, and starts nothing', async (t) => {
    const { box, log } = workspace(t);
    const host = openHost(box);
    const lists = { tools: [], prompts: [], resources: [], resourceTemplates: [] };
    for (const [content, says] of [
      ['', /is empty/],
      ['{\n"tools": [', /:2: .*cut off/],
      [Buffer.from('\uFEFF{}', 'utf16le'), /not UTF-8/],
      [{ mcpServers: {} }, /not a snapshot/],
      [{ version: 2 }, /newer Postern/],
      [{ error: { code: 'untrusted' } }, /holds a failure/],
      [[{ server: 'it', ...lists, problems: ['It exited.'] }], /holds a failure/],
      [{ protocolVersion: '1', ...lists, problems: ['The tools could not be listed.'] }, /holds a failure/],
      [[{ server: 'a' }, { server: 'b' }], /no catalog of it/],
      [{ protocolVersion: '1', ...lists, tools: [null] }, /damaged at "tools\[0\]"/],
    ]) {
      await assert.rejects(diffSince(host, 'it', box.write('file.json', content)), says);
    }
    await assert.rejects(diffSince(host, 'it', join(box.root, 'none')), { code: 'not_found' });
    assert.equal(existsSync(log), false);
  });

  test('a list that fails gives no snapshot and no verdict', async (t) => {
    const box = scratch(t);
    box.servers({ it: fixture('patient.mjs', 'list-fails') });
    const host = openHost(box);
    const empty = { protocolVersion: '1', tools: [], prompts: [], resources: [], resourceTemplates: [] };
    const failure = { code: 'server_error', message: /^The tools could not be listed/ };
    await assert.rejects(takeSnapshot(host, 'it'), failure);
    await assert.rejects(diffSince(host, 'it', box.write('empty.json', empty)), failure);
  });

  test('a crash costs one call, and a server that does not start is tried once', async (t) => {
    const box = scratch(t);
    const down = { command: process.execPath, args: ['-e', ''] };
    const config = box.servers({ it: fixture('patient.mjs'), down });
    const toDown = { server: 'down', tool: 'echo' };
    box.write('a.mcp-calls.jsonc', { calls: [answering({ exit: true }), answering(text('a')), toDown, toDown] });
    const { status, json } = await box.cli(['test', '--json', '--config', config]);
    assert.deepEqual(
      [status, ...json.calls.map((call) => call.failure?.code ?? call.status)],
      [4, 'outcome_unknown', 'passed', 'server_exited', 'server_exited'],
    );
    assert.deepEqual(
      json.calls.slice(2).map((call) => 'callId' in call),
      [true, false],
    );
  });

  test('each expectation passes and fails, and quotes no secret', async (t) => {
    const { box } = workspace(t);
    const host = openHost(box);
    const rows = { content: [], structuredContent: { rows: [{ id: 1, key: SECRET }], more: false } };
    const cases = [
      [text('a'), {}],
      [{ ...text('no'), isError: true }, {}, /^The tool reported an error: "no"/],
      [
        { ...text('no'), isError: true },
        { isError: true, text: 'no' },
      ],
      [text('a'), { isError: true }, /^Expected an error/],
      [text(`is ${SECRET}`), { text: 'is' }, /but it is "is \[masked-by-postern\]"/],
      [text('one two'), { contains: ['two', 'one'], matches: '^o.e\\s' }],
      [text('one two'), { contains: ['one', 'three'] }, /to contain "three"/],
      [text(`${'a'.repeat(5000)}!`), { matches: '^(a+)+$' }, /to match/],
      [rows, { structuredContent: { rows: [{ id: 1 }] }, schema: { required: ['more'] } }],
      [rows, { structuredContent: { rows: [{ id: 2 }] } }, /structuredContent\.rows\.0\.id to be 2, but it is 1/],
      [rows, { structuredContent: { rows: [] } }, /structuredContent\.rows to be \[\]/],
      [rows, { structuredContent: { gone: null } }, /but it is missing/],
      [rows, { schema: { required: ['next'] } }, /"next" is required/],
      [text('a'), { schema: {} }, /no structuredContent/],
      [{ error: true }, { failure: 'server_error' }],
      [text('a'), { failure: 'server_error' }, /but got a result/],
    ];
    box.write(join(box.home, 'policy.json'), { rules: [{ action: 'allow', tool: 'echo' }] });
    const file = box.write('a.mcp-calls.jsonc', { calls: cases.map(([result, expect]) => answering(result, expect)) });
    for (const call of (await readCalls(file)).calls) {
      const says = cases[call.index][2];
      const { call: _call, ...run } = await runSavedCall(host, call, { caller: USER });
      assert.equal(run.status, says ? 'failed' : 'passed', JSON.stringify(run));
      if (says) assert.match(run.misses[0].message, says);
      assert.ok(!JSON.stringify(run).includes(SECRET));
    }
  });

  test('a miss shows the difference, in white space or far into the text', async () => {
    const long = 'x'.repeat(1000);
    for (const [wanted, found, says] of [
      ['tea', 'tea\n', /"tea", but it is "tea\\n"/],
      ['a b', 'a  b', /"a b", but it is "a {2}b"/],
      [`${long}1`, `${long}2`, /"…x{40}1", but it is "…x{40}2"/],
    ]) {
      const result = { ...text(found), structuredContent: { a: found } };
      const misses = await unmetBy(result, { text: wanted, structuredContent: { a: wanted } }, new Redactor());
      assert.equal(misses.length, 2);
      for (const { message } of misses) assert.match(message, says);
    }
  });

  test('a faulty file of calls gives its line and no calls', async () => {
    const call = (rest) => `{ "calls": [\n{ "server": "a", "tool": "b",\n${rest} }] }`;
    for (const [content, says] of [
      [call('"expect": { "contain": "a" }'), /^3 .*contain" is not a known field/],
      [call('"expect": { "text": "a", "text": "b" }'), /^3 "text" is given twice/],
      [call('"expect": { "matches": "(?=a)" }'), /^3 "matches" can't be used/],
      [call('"expect": { "schema": { "requierd": [] } }'), /^3 "schema" can't be used/],
      [call('"expect": { "failure": "denied", "text": "" }'), /^3 "failure" can't be used/],
      [call('"args": {} "name": "a"'), /^3 A comma is missing/],
      ['{ "version": 2, "calls": [] }', /^1 A newer Postern/],
    ]) {
      const { calls, problems } = await parseCalls('f', content);
      assert.deepEqual(calls, []);
      assert.match(`${problems[0].line} ${problems[0].message}`, says);
    }
  });

  test('a saved call holds no secret and no local path, and keeps the rest of its file', async (t) => {
    const { box } = workspace(t);
    box.env.POSTERN_SECRET_API_KEY = 'another-value-entirely';
    const host = openHost(box);
    host.redactor.add(SECRET);
    const before = '// Ours\r\n{\r\n  "calls": [\r\n    { "server": "a", "tool": "b" }, // First\r\n  ],\r\n}\r\n';
    const file = box.write('a.mcp-calls.jsonc', before);
    const args = {
      apiKey: SECRET,
      deep: [{ auth: `Bearer ${MASK}` }],
      path: join(box.workspace, 'a'),
      code: '${env:HOME}',
    };
    assert.deepEqual(await appendCall(host, file, { server: 'it', tool: 'echo', args }), {
      index: 1,
      secrets: ['API_KEY', 'AUTH'],
    });
    assert.ok(box.read(file).startsWith(before.slice(0, before.indexOf('  ],'))));
    const [, saved] = (await readCalls(file)).calls;
    assert.deepEqual(
      [saved.line, saved.args],
      [
        5,
        {
          apiKey: '${secret:API_KEY}',
          deep: [{ auth: 'Bearer ${secret:AUTH}' }],
          path: '${workspaceFolder}/a',
          code: '${env:HOME}',
        },
      ],
    );
    const { status, failure } = await runSavedCall(host, saved, { caller: USER });
    assert.equal(status, 'errored');
    assert.match(failure.suggestion, /POSTERN_SECRET_AUTH/);
    assert.equal(host.redactor.mask(fillVariables(saved.args.apiKey, host, file)), MASK);

    const entry = { server: 'it', tool: 'echo', args: { [SECRET]: 1 } };
    await assert.rejects(appendCall(host, file, entry), { code: 'invalid_arguments' });
    await assert.rejects(
      appendCall(host, box.write('other.json', { a: 1 }), { ...entry, args: {} }),
      /not a file of saved calls/,
    );
    const made = join(box.workspace, 'new/b.mcp-calls.jsonc');
    await appendCall(host, made, { server: 'it', tool: 'echo' });
    assert.deepEqual(JSON.parse(box.read(made)), { version: 1, calls: [{ server: 'it', tool: 'echo', args: {} }] });

    const piece = fc.constantFrom('$', '{', '}', '${$}', '${workspaceFolder}', '${secret:A}', box.workspace, '/', ' ');
    const roundTrip = fc.property(fc.array(piece), (pieces) => {
      const value = { text: pieces.join('') };
      assert.deepEqual(fillVariables(withVariables(value, host, file).value, host, file), value);
    });
    await fc.assert(roundTrip, { seed: 8, numRuns: 500 });
  });

  test('postern test takes the gate, and reports as text, JSON and JUnit', async (t) => {
    const { box, run } = workspace(t);
    const path = '${workspaceFolder}/made.txt';
    box.write('calls/files.mcp-calls.jsonc', {
      calls: [
        { server: 'files', tool: 'write_file', args: { path, content: 'tea' } },
        { server: 'files', tool: 'write_file', args: { path, content: 'more tea' } },
        { server: 'files', tool: 'read_text_file', args: { path }, expect: { text: 'more tea' } },
      ],
    });
    box.write('node_modules/a/x.mcp-calls.jsonc', 'not read');
    const asked = await run('test', '--json', '--name', 'write');
    assert.deepEqual([asked.status, asked.json.errored, asked.json.calls[0].failure.code], [3, 2, 'approval_required']);
    assert.equal(existsSync(join(box.workspace, 'made.txt')), false);
    const allowed = await run('test', 'calls', '--yes');
    assert.equal(allowed.status, 0);
    assert.match(allowed.stdout, /^pass {2}write_file \(calls\/files\.mcp-calls\.jsonc:3, [^]*\n3 passed, 0 failed/);

    const file = box.write('odd.mcp-calls.jsonc', { calls: [answering(text('\u001b]]>'), { text: '' }, '<a> & "b"')] });
    const [failed, none] = await Promise.all([
      run('test', file, '--junit', 'out/junit.xml'),
      run('test', '--name', 'nothing'),
    ]);
    assert.deepEqual([failed.status, none.status], [1, 2]);
    const xml = box.read('out/junit.xml');
    assert.match(xml, /<testsuite name="odd.mcp-calls.jsonc" tests="1" failures="1" errors="0"/);
    assert.match(xml, /<testcase name="&#60;a&#62; &#38; &#34;b&#34;" .*<failure .*\\u001b\]\]&#62;/);
  });
});
