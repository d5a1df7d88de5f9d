import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import { join } from 'node:path';
import { CLI, fixture, scratch } from '../support/scratch.ts';
import { median } from './figures.ts';
import { installPeers } from './peers.ts';

const ROUNDS = 11;

/** Whole processes, in turn. */
export async function run() {
  const folder = installPeers('@modelcontextprotocol/inspector@2.19.0');
  const inspector = join(folder, 'node_modules/@modelcontextprotocol/inspector/clients/launcher/build/index.js');
  const box = scratch();
  const { env } = box;
  const compare = (work, server, ours, theirs, expected, target?) => {
    const config = box.write('servers.json', { mcpServers: { t: server } });
    const commands = [
      [CLI, ...ours, '--config', config, '--json'],
      [inspector, '--cli', '--config', config, '--server', 't', ...theirs],
    ];
    const times: number[][] = [[], []];
    for (let round = 0; round < ROUNDS; round++) {
      commands.forEach((args, side) => {
        const started = performance.now();
        const output = execFileSync(process.execPath, args, {
          cwd: box.workspace,
          env,
          maxBuffer: Infinity,
          stdio: 'pipe',
        });
        times[side].push(performance.now() - started);
        assert.ok(output.includes(expected));
      });
    }
    return {
      work,
      unit: 'ms',
      ours: median(times[0]),
      peer: median(times[1]),
      peerName: 'mcp-inspector --cli',
      target,
    };
  };
  const call = (tool, name, value) =>
    [
      ['call', 't', tool, '--args', JSON.stringify({ [name]: value })],
      ['--method', 'tools/call', '--tool-name', tool, '--tool-arg', `${name}=${value}`],
    ] as const;
  try {
    const server = fixture('trivial.mjs');
    const many = fixture('trivial.mjs', '--tools', '5000');
    return [
      compare('One `postern call`, whole process', server, ...call('echo', 'text', 'hello'), 'hello', '2'),
      compare('The same with an 8 MB result', server, ...call('big', 'bytes', 8_000_000), 'content'),
      compare('`postern list` of 5,000 tools', many, ['list', 't'], ['--method', 'tools/list'], 'tool_4999', '2'),
    ];
  } finally {
    await box.remove();
  }
}
