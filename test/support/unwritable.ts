import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import { refusalOf } from './agents.ts';
import { charge } from './stored.ts';

/** All that the user would miss, by path. Logs may grow, and caches may go. */
export function keptIn({ find }) {
  const paths = find(/^.(?!audit|captures|compiled|catalogs|live|filler)/);
  return Object.fromEntries(paths.map((path) => [path, readFileSync(path, 'utf8')]));
}

/** While the state folder takes no writes, each command that needs one names the folder and the cause. */
export async function assertRefusals(box, state, cause: RegExp) {
  const [kept, sent] = [keptIn(state), state.server.calls().length];
  const commands: Array<[string[], string]> = [
    [charge(7, undefined, { long: 'word '.repeat(380), longer: 'more '.repeat(380) }), 'audit_failed'],
    [charge(8, { idempotencyKey: 'second' }), 'state_unwritable'],
    [['call', 'late', 'charge'], 'state_unwritable'],
    [['outbox', 'cancel', state.outboxId], 'state_unwritable'],
    [['token', 'add', 'other'], 'state_unwritable'],
    [['trust', 'late', '--yes', '--sandbox'], 'state_unwritable'],
    [['remove', 'till'], 'state_unwritable'],
    [['undo'], 'state_unwritable'],
    [['agent', 'Go on', ...state.model.options], 'state_unwritable'],
  ];
  const results = await Promise.all(commands.map(([words]) => box.cli([...words, '--json'])));
  for (const [index, { lines, stdout }] of results.entries()) {
    const [words, expected] = commands[index];
    const { code, message, suggestion } = lines.at(-1).error ?? {};
    assert.equal(code, expected, `${words[0]}: ${stdout}`);
    assert.match(message, cause);
    assert.ok(`${message} ${suggestion}`.includes(box.home), stdout);
  }
  const read = await box.cli([
    'call',
    'till',
    'balance',
    '--args',
    JSON.stringify({ n: 0, long: 'word '.repeat(380) }),
  ]);
  assert.equal(read.status, 0, read.stderr);
  assert.match(read.stderr, /Frames are not being recorded/);
  assert.match(read.stderr, /Calls are not being recorded/);
  assert.deepEqual(state.server.calls().slice(sent), [0]);
  assert.deepEqual([keptIn(state), box.read('notes.txt')], [kept, 'after\n']);
}

/** Once it takes writes again, the same gateway works, and the audit has every write that reached the server. */
export async function assertRecovery(box, state, agent) {
  assert.equal(refusalOf(await agent.call('till__charge', { n: 9 })), undefined);
  await agent.client.close();
  const [audit, verdict] = await Promise.all([box.cli(['audit', '--tool', 'charge']), box.cli(['audit', 'verify'])]);
  assert.equal(verdict.status, 0, verdict.stdout);
  assert.deepEqual(
    audit.lines.filter(({ outcome }) => outcome === 'ok').map(({ args }) => args.n),
    state.server.calls().filter((n) => n !== 0),
  );
  assert.equal((await box.cli(['undo'])).status, 0);
  assert.equal(box.read('notes.txt'), 'before\n');
}
