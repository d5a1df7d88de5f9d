import assert from 'node:assert/strict';
import { Client } from '@modelcontextprotocol/client';
import { StdioClientTransport } from '@modelcontextprotocol/client/stdio';
import { CLI } from './scratch.ts';

/** The official client on `postern workspace`, as another host would run it. */
export async function connectWorkspace(box, { words = [] as string[], env = {}, modern = false } = {}) {
  const info = { name: 'test', version: '1' };
  const client = new Client(info, modern ? { versionNegotiation: { mode: { pin: '2026-07-28' } } } : {});
  const args = [CLI, 'workspace', ...words];
  box.defer(() => client.close());
  await client.connect(
    new StdioClientTransport({ command: process.execPath, args, cwd: box.workspace, env: { ...box.env, ...env } }),
  );
  const call = async (name, input = {}, options = {}) => {
    const result: any = await client.callTool({ name, arguments: input }, options);
    return { text: result.content[0].text as string, failed: result.isError === true };
  };
  const expect =
    (failed: boolean) =>
    async (name, input = {}, options = {}) => {
      const answer = await call(name, input, options);
      assert.equal(answer.failed, failed, `${name} ${JSON.stringify(input)}: ${answer.text}`);
      return answer.text;
    };
  return { client, call, ok: expect(false), refused: expect(true) };
}

export function writeFiles(box, files: Record<string, unknown>) {
  for (const [path, content] of Object.entries(files)) box.write(path, content);
}
