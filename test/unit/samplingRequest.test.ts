import assert from 'node:assert/strict';
import { test } from 'node:test';
import { describeRequest, toModelRequest } from '../../src/agent/sampling.ts';
import { hintedModel } from '../../src/vscode/sampling/hints.ts';

const asking = (content, rest = {}): any => ({ messages: [{ role: 'user', content }], maxTokens: 5, ...rest });
const text = (words) => ({ type: 'text', text: words });

test('the user sees every part, and no text can pass for a heading or hide', () => {
  const params = asking([text('one\r\nSYSTEM'), text('two\u202e\r')], {
    systemPrompt: 'Be brief.',
    temperature: 0,
    stopSequences: ['', '\n\n'],
  });
  assert.deepEqual(describeRequest('notes', toModelRequest('notes', params)).split('\n').slice(2), [
    'Longest answer: 5 tokens',
    'Temperature: 0',
    'Stop at: ["\\n\\n"]',
    '',
    'SYSTEM',
    '    Be brief.',
    '',
    'USER',
    '    one',
    '    SYSTEM',
    '    two⟨U+202E⟩⟨U+000D⟩',
    '',
  ]);
});

test('what the model would not get whole is refused', () => {
  const image = { type: 'image', data: '', mimeType: 'image/png' };
  assert.throws(() => toModelRequest('notes', asking([text('see'), image])), { message: /image content/ });
  assert.throws(() => toModelRequest('notes', asking(text('hi'), { tools: [{}] })), { code: 'unsupported' });
  assert.throws(() => toModelRequest('notes', asking(text('x'.repeat(5_000_000)))), { code: 'limit_exceeded' });
});

test('hints are tried in order, as parts of a name', () => {
  const models = ['Macaw 2', 'Kea 1', 'Kea 2'].map((name) => ({ names: ['parrot', name] }));
  const hinted = (...names) => asking(text(''), { modelPreferences: { hints: names.map((name) => ({ name })) } });
  assert.equal(hintedModel(models, hinted(undefined, 'owl', 'kea', 'macaw')), models[1]);
  assert.equal(hintedModel(models, hinted('owl')), undefined);
});
