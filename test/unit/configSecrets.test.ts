import assert from 'node:assert/strict';
import { test } from 'node:test';
import { withSecretsAsInputs } from '../../src/config/paste/draftInputs.ts';
import { parseSnippet } from '../../src/config/paste/snippet.ts';
import { TOKEN } from '../support/config.ts';

function stored(more) {
  const [draft]: any[] = parseSnippet(JSON.stringify({ command: 'x', ...more })).map(withSecretsAsInputs);
  const written = JSON.stringify([draft.entry, draft.inputs.map(({ declaration }) => declaration)]);
  return { draft, written, answers: draft.inputs.map(({ answer }) => answer) };
}

test('a secret inside a longer value is stored, and nothing else of that value', () => {
  for (const [secret, more] of [
    ['s3cr3t99', { env: { CONNECTION: 'Server=db;User Id=ada;Password=s3cr3t99;Encrypt=true' } }],
    ['s3cr3t99', { env: { HEADERS: '{"Authorization": "Bearer s3cr3t99", "Version": "1"}' } }],
    ['s3c r3t;9', { args: ['--config', '{"region":"eu","apiKey":"s3c r3t;9"}'] }],
    ['s3cr3t99', { args: ['--config={"apiKey":"s3cr3t99"}'] }],
    ['s3cr3t99', { args: ['-c', 'API_KEY=s3cr3t99;run --fast'] }],
    ['s3cr3t99', { args: ['-c', 'run --api-key s3cr3t99 && more'] }],
    ['s3cr3t99', { args: ['-c', 'run postgres://ada:s3cr3t99@db/app'] }],
    [TOKEN, { args: ['-c', `GITHUB_TOKEN=${TOKEN} exec run`] }],
    [TOKEN, { env: { OPTIONS: `--require x ${TOKEN}` } }],
    [TOKEN, { args: [`https://${TOKEN}@example.com/repo`] }],
    ['12345678', { env: { DB_PASSWORD: 12345678 } }],
    ['s3cr3t99', { env: { K: '${input:k}' }, inputs: [{ id: 'k', password: true, default: 's3cr3t99' }] }],
  ] as const) {
    const { answers, written } = stored(more);
    assert.deepEqual(answers, [secret]);
    assert.ok(!written.includes(secret), written);
  }
});

test('settings and references stay in the file', () => {
  const args = ['-c', 'TOKEN=$OTHER_ONE run --max-tokens 100000', '{"auth":"oauth2"}', '${env:API_KEY:-nothing}'];
  assert.deepEqual(stored({ args, env: { USE_TOKEN: true, KEY_FILE: '/etc/key.pem' } }).answers, []);
});
