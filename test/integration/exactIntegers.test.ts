import assert from 'node:assert/strict';
import { once } from 'node:events';
import { text } from 'node:stream/consumers';
import { test } from 'node:test';
import * as fc from 'fast-check';
import { keepExactIntegers, stringifyExact } from '../../src/base/exactIntegers.ts';
import { reader, recorder } from '../support/recorder.ts';
import { scratch } from '../support/scratch.ts';

test('any integer is written as it was read, and no string is touched', async () =>
  await fc.assert(
    fc.property(
      fc.array(fc.tuple(fc.bigInt(), fc.string({ unit: fc.constantFrom('"', '\\', '9007199254740993', ':') }))),
      (rows) => {
        const written = `[${rows.map(([id, note]) => `{"note":${JSON.stringify(note)},"id":${id},"ids":[${id},0.5]}`).join(',')}]`;
        const parsed = JSON.parse(written);
        keepExactIntegers(parsed, written);
        assert.equal(stringifyExact(parsed), written);
      },
    ),
    { seed: 64, numRuns: 200 },
  ));

test('64-bit ids in a result reach the terminal and an agent with every digit', async (t) => {
  const box = scratch(t);
  const config = box.servers({ lab: recorder(box, [reader('peek')]).entry });
  const ids = '"id":9007199254740993,"more":[9007199254740992,-18446744073709551615]';
  const args = { raw: btoa(`{"content":[],"structuredContent":{${ids},"password":"correct-horse-9"}}`) };
  const words = ['call', 'lab', 'peek', '--config', config, '--args', JSON.stringify(args)];
  assert.ok((await box.cli([...words, '--json'])).stdout.includes(ids));
  assert.match((await box.cli(words)).stdout, /"id": 9007199254740993,/);

  const gateway = box.start(['gateway', '--config', config]);
  gateway.stdin.end(
    `${JSON.stringify({ jsonrpc: '2.0', id: 1, method: 'tools/call', params: { name: 'lab__peek', arguments: args } })}\n`,
  );
  const [answer] = await Promise.all([text(gateway.stdout), once(gateway, 'close')]);
  assert.ok(answer.includes(ids) && !answer.includes('horse'), answer);
});
