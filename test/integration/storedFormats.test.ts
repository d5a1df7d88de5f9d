// What a release stored must open whole in every later one. When this fails, change the reader and never the sample.
import assert from 'node:assert/strict';
import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { parseRun } from '../../src/agent/eval/compare.ts';
import { TaskStore } from '../../src/agent/store.ts';
import { sha256 } from '../../src/base/digest.ts';
import { fileSecretStore } from '../../src/base/secretStore.ts';
import { readUndo } from '../../src/config/agents/undo.ts';
import { readDefinition } from '../../src/config/definition.ts';
import { POSTERN } from '../../src/config/dialects.ts';
import { jsoncDocument } from '../../src/config/document.ts';
import { readCalls } from '../../src/doctor/savedCalls/read.ts';
import { diffSince } from '../../src/doctor/snapshot.ts';
import { CatalogCache } from '../../src/host/catalogCache.ts';
import { findPlan } from '../../src/host/plans/store.ts';
import { notesOf } from '../../src/mcp/oauth/notes.ts';
import { readSession } from '../../src/mcp/oauth/store.ts';
import { PinStore } from '../../src/policy/pins.ts';
import { Tokens } from '../../src/policy/tokens.ts';
import { serverKey, TrustStore } from '../../src/policy/trust.ts';
import { latestCalls } from '../../src/records/audit/read.ts';
import { verifyAudit } from '../../src/records/audit/verify.ts';
import { sharedBounds } from '../../src/records/bounds.ts';
import { Segments } from '../../src/records/capture/segments.ts';
import { AnswerShelf } from '../../src/records/delivery/endings.ts';
import { KeyStore } from '../../src/records/delivery/keyStore.ts';
import { OutboxStore } from '../../src/records/delivery/outboxStore.ts';
import { OtlpSettingsFile } from '../../src/records/otlp/settings.ts';
import { SavedModels } from '../../src/vscode/models/saved.ts';
import { ArgumentMemory } from '../../src/vscode/runner/memory.ts';
import { openHost } from '../support/host.ts';
import { ROOT, scratch } from '../support/scratch.ts';
import { sampleAccount, SECRET } from '../support/stored.ts';
import { till, TILL_TOOLS } from '../support/till.ts';

const SAMPLES = join(ROOT, 'test/fixtures/stored');

for (const name of readdirSync(SAMPLES).filter((file) => file.endsWith('.json'))) {
  test(`all that ${name} holds opens whole`, async (t) => {
    const { root, token, files } = JSON.parse(readFileSync(join(SAMPLES, name), 'utf8'));
    const box = scratch(t);
    const { home } = box;
    for (const [path, text] of Object.entries(files)) box.write(join(box.root, path), text);
    const host = openHost(box, {}, { recording: false });

    // Trust, pins and secrets are kept under digests of where a server was defined, so it is read as it was there.
    const workspace = `${root}/workspace`;
    const server = readDefinition(
      { dialect: POSTERN, file: `${root}/state/mcp.json`, scope: 'user', folder: `${root}/user`, path: ['mcpServers'] },
      jsoncDocument(files['state/mcp.json']),
      'till',
      { env: {}, folders: [workspace], userHome: `${root}/user`, onFile: () => undefined },
    );
    assert.deepEqual(server.problems, []);
    assert.equal(new TrustStore(home).status(server, workspace), 'trusted');
    assert.equal(await fileSecretStore(home).get(server.inputs[0].key), SECRET);
    const { tools } = new CatalogCache(home, serverKey(server), server.fingerprint).read()!.catalog;
    const pins = new PinStore(home, serverKey(server), host.redactor).read();
    assert.deepEqual(
      tools.map((tool) => [tool.name, pins.isPinned(tool.name), pins.changedFrom(tool)]),
      TILL_TOOLS.map((tool) => [tool.name, true, undefined]),
    );
    const policy = await host.rules.current();
    assert.deepEqual(
      [policy.unreadable, policy.rules.map(({ view }) => view.rule.action)],
      [undefined, ['allow', 'deny']],
    );

    assert.equal(new Tokens(home).current().get(sha256(token))?.caller, 'ci-bot');
    assert.equal((await readSession(sampleAccount(home)))?.accessToken, 'sample');
    assert.deepEqual(notesOf(sampleAccount(home)).read().spent, ['sample']);
    assert.deepEqual((await readUndo(fileSecretStore(home), 'cursor')).moved[0].raw, { command: 'a' });
    assert.equal(new SavedModels(home).read().endpoints[0].model, 'small');
    assert.equal(new OtlpSettingsFile(home).read().endpoint, 'https://collector.example');
    assert.equal(sharedBounds(home).auditBytes, 200_000_000);

    const step: any = await new KeyStore(home, () => false).ledger('cli', 'first').last();
    assert.equal(((await new AnswerShelf(home).read(step)) as any).result.content[0].text, 'x'.repeat(9000));
    const outbox = new OutboxStore(home);
    const parcel = (await outbox.read(outbox.slots('open')[0]))!;
    assert.deepEqual([parcel.last.state, (await outbox.payloadOf(parcel)).args], ['queued', { n: 2 }]);

    assert.deepEqual((await verifyAudit(home)).problems, []);
    const calls = (await latestCalls(home, 100, () => true)).reverse();
    assert.deepEqual(
      calls.map(({ tool, outcome }) => `${tool} ${outcome}`),
      ['charge ok', 'charge queued', 'repo_map ok', 'propose_plan ok', 'apply_patch ok', 'end_plan ok'],
    );
    const patch = calls.find(({ tool }) => tool === 'apply_patch')!;
    const { before, after } = await (await host.undo.changes(patch.id))[0].load();
    assert.deepEqual([before, after], ['before\n', 'after\n']);
    assert.equal(findPlan(home, patch.planId!).view.goal, 'Edit the notes');
    const tasks = new TaskStore(home);
    const task = await tasks.load((await tasks.list())[0].id);
    assert.deepEqual([task.state.plans, (task.entries.at(-1) as any).text], [[patch.planId], 'Done.']);
    assert.match(JSON.stringify(task.conversation.turns), /Edit the notes.*apply_patch.*Done\./);

    const [capture] = new Segments(home, [workspace], undefined).list();
    const frames = await box.cli(['frames', capture.path, '--json', '--filter', 'tool:charge']);
    assert.equal(frames.stderr, '');
    assert.ok(frames.lines.some(({ body }) => body.result?.content[0].text === 'x'.repeat(9000)));

    const saved = await readCalls(join(box.workspace, 'till.mcp-calls.jsonc'));
    assert.deepEqual([saved.problems, saved.calls[0].args], [[], { n: 1 }]);
    assert.equal((await parseRun('run.json', box.read('run.json'))).tasks[0].name, 'wrong-operator');
    const editor = JSON.parse(box.read('editor.json'));
    const memory = new ArgumentMemory({ get: (key) => editor[key], update: async () => undefined }, host.redactor);
    assert.deepEqual(memory.recall('till balance'), { n: 1 });

    const now = scratch(t);
    till(now);
    const { diff } = await diffSince(openHost(now), 'till', join(box.workspace, 'snapshot.json'));
    assert.deepEqual(diff, { breaking: [], compatible: [] });
  });
}
