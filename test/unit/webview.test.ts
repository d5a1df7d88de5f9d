import assert from 'node:assert/strict';
import { test } from 'node:test';
import { pageHtml } from '../../src/vscode/webview/html.ts';
import { is, readIntent } from '../../src/vscode/webview/intents.ts';
import { jsonRows } from '../../webview/ui/jsonRows.ts';

test('a page runs one script by a fresh nonce, and may load nothing else', () => {
  const page = () => pageHtml({ title: '</title><script>', script: 'a.js', style: 'a.css', source: 'own:' });
  const html = page();
  const nonce = /<script nonce="(.+?)"/.exec(html)![1]!;
  assert.ok(html.includes(`default-src 'none'; script-src 'nonce-${nonce}'; style-src own: 'nonce-`));
  assert.equal(html.split(nonce).length, 3, 'styles have a nonce of their own');
  assert.doesNotMatch(html, /unsafe|https?:|\*/);
  assert.equal(html.split('<script').length, 2);
  assert.ok(!page().includes(nonce));
});

test('an intent keeps its declared fields, and anything else is dropped', () => {
  const read = (message) =>
    readIntent<any>({ pick: { index: is.index, note: is.optional(is.string) } } as any, message);
  assert.deepEqual(read({ type: 'pick', index: 1, flag: true }), { type: 'pick', index: 1, note: undefined });
  const wrong = [
    null,
    'pick',
    [],
    { type: 'constructor' },
    { type: 'pick' },
    { type: 'pick', index: -1 },
    { type: 'pick', index: 0, note: 1 },
  ];
  for (const message of wrong) assert.equal(read(message), undefined);
});

test('a JSON tree draws a bounded number of rows, and reads only what it draws', () => {
  let reads = 0;
  const wide = (child) =>
    new Proxy(Array.from({ length: 100_000 }), {
      get: (list, key) => (key === 'length' ? list.length : (reads++, child)),
    });
  const value = wide(wide(wide(1)));
  const rows = jsonRows(value, { open: new Map(), shown: new Map() }, 10);
  assert.ok(rows.length < 500 && reads < 500, `${rows.length} rows, ${reads} reads`);
  assert.equal(rows.at(-1)?.left, 99_900);

  const closed = jsonRows(value, { open: new Map([[rows[0]!.id, false]]), shown: new Map([['', 200]]) }, 1);
  assert.deepEqual([closed.length, closed[0]?.open], [201, false]);
});
