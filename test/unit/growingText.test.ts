import assert from 'node:assert/strict';
import { test } from 'node:test';
import * as fc from 'fast-check';
import { grow, NO_TEXT } from '../../webview/agent/growingText.ts';
import { markdownTokens } from '../../webview/ui/markdownTokens.ts';

const outline = (tokens) => tokens.map(({ type, level, content, hidden }) => [type, level, content, hidden]);

test('Markdown that comes in pieces is parsed as if it had come whole', async () => {
  const lines =
    ';;text;# head;---;===;- a;  - b;  more;1. one;2. two;> quote;```;```ts;    code;a | b;--|--;--|--x;*x* **y';
  const line = fc.constantFrom(...lines.split(';'));
  const text = fc
    .tuple(fc.array(line, { maxLength: 30, size: 'max' }), fc.constantFrom('\n', '\r\n'))
    .map(([lines, end]) => lines.join(end));
  await fc.assert(
    fc.property(text, fc.integer({ min: 1, max: 12 }), (whole, size) => {
      let grown = NO_TEXT;
      for (let at = 0; at < whole.length; at += size) grown = grow(grown, whole.slice(at, at + size));
      assert.deepEqual(outline([...grown.settled.flat(), ...grown.open]), outline(markdownTokens(whole)));
    }),
    { seed: 7, numRuns: 500 },
  );
});

for (const [kind, start, piece] of [
  ['paragraphs', '', 'Some *words* here.\n\n'],
  ['one listing', '```\n', 'const a = 1;\n\n'],
  ['one list', '', '- an item of a list\n'],
  ['one line', '', 'words with no end '],
]) {
  test(`the parser reads a long answer of ${kind} a fixed number of times`, () => {
    let read = 0;
    const counting = (source) => ((read += source.length), markdownTokens(source));
    let grown = grow(NO_TEXT, start);
    for (let pieces = 0; pieces < 3000; pieces++) grown = grow(grown, piece, counting);
    assert.ok(read < 20 * 3000 * piece.length, `${read} characters`);
  });
}
