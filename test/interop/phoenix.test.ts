import assert from 'node:assert/strict';
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { join } from 'node:path';
import { test } from 'node:test';
import { freePort } from '../support/httpGateway.ts';
import { everything, eventually, scratch } from '../support/scratch.ts';
import { installPhoenix } from './install.ts';

test('a trace arrives in Arize Phoenix', async (t) => {
  const folder = installPhoenix();
  const box = scratch(t);
  const port = await freePort();
  const phoenix = spawn(join(folder, 'venv/bin/python'), ['serve.py', 'serve'], {
    cwd: folder,
    stdio: ['ignore', 'ignore', 'inherit'],
    env: {
      HOME: box.userHome,
      PHOENIX_HOST: '127.0.0.1',
      PHOENIX_PORT: String(port),
      PHOENIX_WORKING_DIR: join(box.root, 'phoenix'),
      PHOENIX_TELEMETRY_ENABLED: 'false',
      PHOENIX_ALLOW_EXTERNAL_RESOURCES: 'false',
      PHOENIX_DISABLE_AGENT_ASSISTANT: 'true',
      PHOENIX_ENABLE_MCP_SERVER: 'false',
    },
  });
  const ended = once(phoenix, 'close');
  box.defer(() => (phoenix.kill(), ended));
  const url = `http://127.0.0.1:${port}`;
  await eventually(async () => {
    assert.equal(phoenix.exitCode, null);
    return (await fetch(`${url}/healthz`).catch(() => undefined))?.ok;
  }, 600_000);

  assert.equal((await box.cli(['otlp', url, '--no-logs'])).status, 0);
  const config = box.servers({ demo: everything() });
  const call = (...words) => box.cli(['call', 'demo', ...words, '--json', '--config', config]);
  const { id, traceId } = (await call('echo', '--args', '{"message":"hi"}')).json._meta['postern/context'];
  await call('get-sum', '--args', '{}', '--context', JSON.stringify({ parentId: id }));

  const spans = await eventually(async () => {
    const response = await fetch(`${url}/v1/projects/default/spans`);
    const { data = [] }: any = await response.json();
    return data.length === 2 && data;
  }, 120_000);
  const [parent, child] = ['echo', 'get-sum'].map((tool) => spans.find(({ name }) => name === `tools/call ${tool}`));
  assert.deepEqual([parent.context.trace_id, child.context.trace_id], [traceId, traceId]);
  assert.equal(child.parent_id, parent.context.span_id);
  assert.deepEqual([child.status_code, child.attributes['error.type']], ['ERROR', 'invalid_arguments']);
  assert.equal(parent.attributes['mcp.method.name'], 'tools/call');
});
