import assert from 'node:assert/strict';
import { test } from 'node:test';
import { Redactor } from '../../src/records/redactor.ts';
import { ArgumentMemory } from '../../src/vscode/runner/memory.ts';
import { blocksOf, formatOf, LIMITS, toolParts } from '../../src/vscode/runner/parts.ts';
import { describeUrl } from '../../src/vscode/runner/questionUrl.ts';
import { expandTemplate, templateSchema } from '../../src/vscode/runner/template.ts';

const blocks = (...content): any[] => blocksOf(toolParts({ content }));

function openMemory() {
  const stored = new Map();
  const redactor = new Redactor();
  const memory = new ArgumentMemory(
    { get: (key) => stored.get(key), update: async (key, value) => void stored.set(key, value) },
    redactor,
  );
  return { memory, redactor };
}

test('a field is forgotten when its name, its value or its schema says that it is secret', async () => {
  const { memory, redactor } = openMemory();
  redactor.add('configured-value-123');
  const schema = {
    properties: {
      pin: { type: 'string', format: 'password' },
      logins: { type: 'array', items: { $ref: '#/$defs/login' } },
    },
    $defs: { login: { anyOf: [{ type: 'string' }, { properties: { word: { type: 'string', writeOnly: true } } }] } },
  };
  const args = {
    path: 'a.txt',
    password: 'correct horse',
    nested: { note: 'is configured-value-123' },
    pin: '1234',
    logins: [{ word: 'x' }],
  };
  await memory.remember('tool', args, schema);
  assert.deepEqual(memory.recall('tool'), { path: 'a.txt' });
});

test('the memory is bounded', async () => {
  const { memory } = openMemory();
  for (let index = 0; index <= 100; index++)
    await memory.remember(`tool${index}`, { index, big: 'x '.repeat(10_000) }, {});
  assert.deepEqual([memory.recall('tool0'), memory.recall('tool1')], [undefined, { index: 1 }]);
});

test('content that is malformed or unknown is shown as JSON, and only images and audio become sources', () => {
  const [unknown, malformed, html, image] = blocks(
    { type: 'video', url: 'x' },
    { type: 'text', text: 5 },
    { type: 'image', mimeType: 'text/html', data: 'AAAA' },
    { type: 'resource', resource: { uri: 'a://b', mimeType: 'IMAGE/PNG; x=y', blob: 'AAAA' } },
  );
  assert.deepEqual([unknown.text, malformed.text], ['{"type":"video","url":"x"}', '{"type":"text","text":5}']);
  assert.deepEqual([html.kind, html.bytes], ['binary', 3]);
  assert.deepEqual([image.source, image.caption], ['data:image/png;base64,AAAA', 'a://b']);
});

test('a page gets a bounded share of a large result, and the true lengths', () => {
  const text = 'x'.repeat(LIMITS.text * 2);
  const many = blocks(...Array.from({ length: 1000 }, () => ({ type: 'text', text })));
  assert.equal(many.length, LIMITS.parts);
  assert.equal(
    many.reduce((sum, block) => sum + block.text.length, 0),
    LIMITS.allText,
  );
  assert.ok(many.every((block) => block.length === text.length));
  assert.equal(
    blocks({ type: 'image', mimeType: 'image/png', data: 'A'.repeat(LIMITS.allMedia + 4) })[0].kind,
    'binary',
  );
});

test('code and listings stay plain text', () => {
  for (const text of ['# comment\nx = a**b**c', '[FILE] a.txt\n[DIR] b', '- one\n- two'])
    assert.equal(formatOf({ text }), 'plain', text);
  assert.equal(formatOf({ text: '# Title\n\n- one' }), 'markdown');
  assert.equal(formatOf({ text: '# Title\n\n- one', mimeType: 'text/x-yaml' }), 'plain');
  assert.equal(formatOf({ text: ' [{"a": 1}]' }), 'json');
});

test('a template’s variables become fields, and expand with their escapes', () => {
  const template = 'repo://{owner}/{+path}{?q,constructor}{&page:3}';
  const schema: any = templateSchema(template);
  assert.deepEqual(
    [Object.keys(schema.properties), schema.required],
    [
      ['owner', 'path', 'q', 'constructor', 'page'],
      ['owner', 'path'],
    ],
  );
  assert.equal(expandTemplate(template, { owner: 'a/b', path: 'c/d e', q: 'x&y' }), 'repo://a%2Fb/c/d%20e?q=x%26y');
});

test('only a web address may be offered, and a misleading one is pointed out', () => {
  for (const url of ['file:///etc/hosts', 'command:x', 'javascript:1', 'vscode://a/b', 'nonsense']) {
    assert.throws(() => describeUrl(url), { code: 'unsupported' });
  }
  assert.deepEqual(describeUrl('https://example.com/a?b=%26'), {
    url: 'https://example.com/a?b=%26',
    host: 'example.com',
    warnings: [],
  });
  const misleading = describeUrl('http://example.com@ex\u0430mple.test/');
  assert.match(misleading.host, /^xn--/);
  assert.equal(misleading.warnings.length, 3);
});
