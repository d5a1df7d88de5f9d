import assert from 'node:assert/strict';
import { test } from 'node:test';
import * as fc from 'fast-check';
import { hasHiddenCharacters } from '../../src/base/text.ts';
import { fileName } from '../../src/vscode/resources/fileName.ts';

const languages = [
  { id: 'json', extensions: ['.code-profile'] },
  { id: 'json', extensions: ['.json', '.webmanifest'], filenames: ['composer.lock'], mimetypes: ['application/json'] },
  { id: 'python', extensions: ['.py', '.pyi'] },
  { id: 'markdown', extensions: ['.md'] },
  { id: 'shellscript', extensions: ['.sh'], mimetypes: ['text/x-sh'] },
  { id: 'xml', extensions: ['.xml', '.svg'] },
];

test('a resource is named so that the editor picks the language of its MIME type', () => {
  for (const [uri, mimeType, expected] of [
    ['db://tables/users', 'application/json; charset=utf-8', 'users.json'],
    ['db://tables/users', 'Application/LD+JSON', 'users.json'],
    ['file:///a/composer.lock', 'application/json', 'composer.lock'],
    ['file:///a/README.MD', 'text/markdown', 'README.MD'],
    ['file:///a/main.py', 'text/plain', 'main.py'],
    ['file:///a/main.ts', 'video/mp2t', 'main.ts'],
    ['code://main', 'text/x-python', 'main.py'],
    ['code://run', 'text/x-sh', 'run.sh'],
    ['art://logo.svg', 'image/svg+xml', 'logo.svg'],
    ['https://example.com/shots/1?size=big#top', 'image/jpeg', '1.jpg'],
    ['file:///%E9%97%A8%20a+b&c.md', undefined, '门 a+b&c.md'],
    ['file:///100%', undefined, '100%'],
    ['file:///notes/', undefined, 'notes'],
    ['urn:isbn:123', undefined, '123'],
    ['file:///a/..', undefined, 'resource'],
    ['file:///a%2F..%5Cb', undefined, 'a_.._b'],
  ]) {
    assert.equal(fileName(uri!, mimeType, languages), expected, uri);
  }
});

test('any address gives one short, visible path segment', async () => {
  const text = fc.oneof(fc.string({ unit: 'binary', size: 'large' }), fc.webUrl());
  await fc.assert(
    fc.property(text, text, (uri, mimeType) => {
      const name = fileName(uri, mimeType, languages);
      assert.match(name, /^(?!\.*$)[^/\\\n]{1,140}$/);
      assert.ok(!hasHiddenCharacters(name));
    }),
    { seed: 1 },
  );
});
