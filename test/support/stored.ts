import assert from 'node:assert/strict';
import { cpSync } from 'node:fs';
import { join } from 'node:path';
import { fileSecretStore } from '../../src/base/secretStore.ts';
import { inputKey } from '../../src/config/inputs.ts';
import { filesUnder } from './files.ts';
import { modelEndpoint } from './modelEndpoint.ts';
import { calling } from './project.ts';
import { fixture } from './scratch.ts';
import { till } from './till.ts';

export const charge = (n: number, context?: object, more = {}) => [
  'call',
  'till',
  'charge',
  '--args',
  JSON.stringify({ n, ...more }),
  ...(context ? ['--context', JSON.stringify(context)] : []),
];
export const KEYED = charge(1, { idempotencyKey: 'first' }, { bytes: 9000 });
export const SECRET = 'sample-secret';

/**
 * Uses Postern until its state folder has a file of each kind: the server `till` has answered a keyed call, `late` has
 * one queued, and an agent has changed `notes.txt` under a plan.
 */
export async function fillState(box) {
  const run = async (words: string[], status = 0) => {
    const result = await box.cli([...words, '--json']);
    assert.equal(result.status, status, `${words.join(' ')}: ${result.stdout}${result.stderr}`);
    return result;
  };
  const server = till(box);
  const late = join(box.root, 'late');
  cpSync(join(box.root, 'till'), late, { recursive: true });
  // Named from the workspace, so that nothing stored holds the path of the checkout.
  cpSync(fixture('till.mjs').args[0], join(box.workspace, 'till.mjs'));
  const entry = (folder) => ({ command: 'node', args: ['till.mjs', `../${folder}`] });
  box.servers({ late: { ...entry('late'), outbox: true } });
  const file = box.write(join(box.home, 'mcp.json'), {
    inputs: [{ id: 'key', type: 'promptString', password: true }],
    mcpServers: { till: { ...entry('till'), cwd: '${workspaceFolder}', env: { KEY: '${input:key}' } } },
  });
  server.rules([
    { action: 'allow', tool: 'charge' },
    { action: 'deny', tool: 'price' },
  ]);
  box.write(join(box.home, 'limits.json'), { version: 1, auditBytes: 200_000_000, undoBytes: 200_000_000 });
  await fileSecretStore(box.home).store(inputKey({ file, scope: 'user', path: [] }, 'key'), SECRET);
  for (const name of ['till', 'late']) await run(['trust', name, '--yes']);
  await run(KEYED);
  await run(['list', 'late']);
  box.write(join(late, 'down'), '');
  const { outboxId } = (await run(['call', 'late', 'charge', '--args', '{"n":2}'], 4)).json.error;
  const { token } = (await run(['token', 'add', 'ci-bot'])).json;

  box.write('notes.txt', 'before\n');
  const model = await modelEndpoint(undefined, [
    calling('propose_plan', { goal: 'Edit the notes', tools: ['workspace__apply_patch'], paths: ['notes.txt'] }),
    calling('workspace__apply_patch', { patch: '--- a/notes.txt\n+++ b/notes.txt\n@@ -1 +1 @@\n-before\n+after\n' }),
    { text: 'Done.' },
  ]);
  box.defer(model.close);
  const agent = await box.cli(['agent', 'Edit the notes', '--yes', ...model.options], { POSTERN_WORKSPACE_TOOLS: '' });
  assert.equal(box.read('notes.txt'), 'after\n', agent.stdout + agent.stderr);

  const find = (pattern: RegExp) => filesUnder(box.home).filter((path) => pattern.test(path.slice(box.home.length)));
  return { server, outboxId, token, model, find };
}

export const sampleAccount = (home: string): any => ({
  name: 'notes',
  launch: { url: 'https://notes.example/mcp' },
  auth: { home, secrets: fileSecretStore(home), onSecret: () => undefined },
});
