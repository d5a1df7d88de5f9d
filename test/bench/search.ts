// What tool search saves, and how often it finds the right tool, over the tools of published servers. Linux only.
import assert from 'node:assert/strict';
import { estimateTokenCount } from 'tokenx';
import { Directory } from '../../src/gateway/directory.ts';
import { ResultStore } from '../../src/gateway/results/store.ts';
import { Toolbox } from '../../src/gateway/toolbox.ts';
import { DEFAULT_LIMITS } from '../../src/gateway/types.ts';
import { openHost } from '../support/host.ts';
import { scratch } from '../support/scratch.ts';
import { DEVELOPMENT } from './search/development.ts';
import { REQUESTS } from './search/requests.ts';
import { publishedServers } from './search/servers.ts';

export async function run() {
  const box = scratch();
  try {
    const servers = publishedServers();
    const host = openHost(box, {}, { configFile: box.servers(servers) });
    for (const name of Object.keys(servers)) await host.servers.start(name);
    const parts = { host, directory: new Directory(host), results: new ResultStore() };
    const toolbox = new Toolbox({ ...parts, limits: () => DEFAULT_LIMITS }, 'bench');
    const tools = await parts.directory.tools('bench');
    assert.ok(tools.length >= 200, `Only ${tools.length} tools were listed.`);

    const topFive = async (set, requests, target?) => {
      let hits = 0;
      for (const [query, right] of requests) {
        assert.ok(
          tools.some(({ name }) => right.test(name)),
          `No tool matches ${right}.`,
        );
        const { content }: any = await toolbox.call('search_tools', { query }, {});
        if (JSON.parse(content[0].text).tools.some(({ name }) => right.test(name))) hits++;
      }
      const work = `Right tool in the top five, ${requests.length} ${set} requests (model-labelled)`;
      return { work, unit: '%', ours: (100 * hits) / requests.length, target, higherIsBetter: true };
    };
    const [ours, peer] = [await toolbox.list(), tools].map((list) => estimateTokenCount(JSON.stringify(list)));
    const work = `Estimated tokens up front, ${tools.length} tools of ${Object.keys(servers).length} servers`;
    return [
      { work, unit: 'tokens', ours, peer, peerName: 'the whole list', target: '90% fewer' },
      await topFive('held-out', REQUESTS, '90%'),
      await topFive('development', DEVELOPMENT),
    ];
  } finally {
    await box.remove();
  }
}
