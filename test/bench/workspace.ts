// Searches a real tree of over 10,000 files: the one that POSTERN_BENCH_REPO names, or else Go's own source.
import { execFile, execFileSync } from 'node:child_process';
import { promisify } from 'node:util';
import { rgPath } from '@vscode/ripgrep';
import { scratch } from '../support/scratch.ts';
import { connectWorkspace } from '../support/workspace.ts';
import { median } from './figures.ts';

const ROUNDS = 9;

async function timed(work: () => Promise<unknown>): Promise<number> {
  const start = performance.now();
  await work();
  return performance.now() - start;
}

export async function run() {
  const cwd = process.env.POSTERN_BENCH_REPO ?? execFileSync('go', ['env', 'GOROOT'], { encoding: 'utf8' }).trim();
  const box = scratch();
  try {
    const { ok } = await connectWorkspace(box, { words: [cwd] });
    const size = (await ok('list_files')).split('.')[0];
    const rows: object[] = [];
    for (const query of ['NewReader', 'Error']) {
      const words = ['--hidden', '--glob=!.git', '--line-number', '--fixed-strings', query, '.'];
      const [ours, peer]: number[][] = [[], []];
      for (let round = 0; round < ROUNDS; round++) {
        ours.push(await timed(() => ok('grep_text', { query })));
        peer.push(await timed(() => promisify(execFile)(rgPath, words, { cwd, encoding: 'buffer', maxBuffer: 1e9 })));
      }
      const work = `grep_text ${query}, ${size}`;
      rows.push({ work, unit: 'ms', ours: median(ours), peer: median(peer), peerName: 'ripgrep', target: '0.67' });
    }
    const search = (query) => timed(() => ok('search_symbol', { query }));
    rows.push({ work: 'The first search_symbol, with no index', unit: 'ms', ours: await search('ListenAndServe') });
    const indexing = await timed(async () => {
      while ((await ok('repo_map')).includes('still being indexed'));
    });
    rows.push({ work: 'Indexing every file', unit: 's', ours: indexing / 1000 });
    for (const query of ['NewReader', 'Error', 'istenAndSer']) {
      const times: number[] = [];
      for (let round = 0; round < ROUNDS; round++) times.push(await search(query));
      rows.push({ work: `A warm search_symbol ${query}`, unit: 'ms', ours: median(times), target: '50 ms' });
    }
    return rows;
  } finally {
    await box.remove();
  }
}
