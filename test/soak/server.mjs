// A server that logs each write before it answers, so that one which ran twice or was lost shows.
// usage: server.mjs LOG
import { openSync, writeSync } from 'node:fs';
import { createInterface } from 'node:readline';

const log = openSync(process.argv[2], 'a');
const send = (message) => process.stdout.write(`${JSON.stringify({ jsonrpc: '2.0', ...message })}\n`);
const tool = (name, annotations) => ({
  name,
  description: `The ${name} tool.`,
  inputSchema: { type: 'object', properties: { message: { type: 'string' }, bytes: { type: 'integer' } } },
  annotations,
});
const tools = [
  tool('echo', { readOnlyHint: true }),
  tool('wait', { readOnlyHint: true }),
  tool('append', { readOnlyHint: false, destructiveHint: false }),
];
const serverInfo = { name: 'soak', version: '1' };

const methods = {
  initialize: () => ({ protocolVersion: '2025-11-25', capabilities: { tools: {} }, serverInfo }),
  'tools/list': () => ({ tools }),
  'tools/call': ({ name, arguments: { message, bytes = 0 } }) => {
    if (name === 'append') writeSync(log, `${message}\n`);
    return { content: [{ type: 'text', text: `${'word '.repeat(bytes / 5)}${message}` }] };
  },
};

createInterface({ input: process.stdin })
  .on('close', () => process.exit())
  .on('line', (line) => {
    const { id, method, params } = JSON.parse(line);
    if (id === undefined || params?.name === 'wait') return;
    if (methods[method]) send({ id, result: methods[method](params) });
    else send({ id, error: { code: -32601, message: 'Method not found' } });
  });
