import assert from 'node:assert/strict';
import { PassThrough } from 'node:stream';
import { test } from 'node:test';
import { newline } from '../../src/mcp/framing/newline.ts';
import { ServerStream } from '../../src/mcp/transport/serverStream.ts';
import { eventually } from '../support/scratch.ts';

test('a server that pretty-prints its answer is told so, and one that prints other JSON is not', async () => {
  for (const [value, cause] of [
    [{ jsonrpc: '2.0', id: 0, result: {} }, /pretty-prints its JSON/],
    [{ level: 'info' }, /text that is not MCP/],
  ] as const) {
    const [input, events] = [new PassThrough(), []];
    const tap = (event) => void events.push(event);
    const stream = new ServerStream('s', 'newline', { input, output: new PassThrough(), format: newline, tap });
    const lines = JSON.stringify(value, undefined, 2).split('\n');
    input.write(`${lines.join('\r\n')}\r\n`);
    await eventually(() => events.length === lines.length);
    assert.match(stream.explainSilence().cause, cause);
    await stream.close();
  }
});
