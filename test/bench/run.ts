// Runs each benchmark in turn, or those named on the command line, and prints ratios to the peers.
// `NAME:PART,PART` runs only those parts of a benchmark that exports `PARTS`.
import { readdirSync, readFileSync } from 'node:fs';
import { cpus } from 'node:os';
import { join } from 'node:path';

const all = readdirSync(import.meta.dirname)
  .filter((file) => file.endsWith('.ts'))
  .filter((file) => /^export async function run\(/m.test(readFileSync(join(import.meta.dirname, file), 'utf8')))
  .map((file) => file.slice(0, -3));
const names = process.argv.length > 2 ? process.argv.slice(2) : all;
const unknown = names.find((name) => !all.includes(name.split(':')[0]));
if (unknown) throw new Error(`There is no benchmark "${unknown}". Use: ${all.join(', ')}`);

const figure = (value, unit) =>
  `${Number(value.toPrecision(3)).toLocaleString('en-US', { maximumFractionDigits: 4 })} ${unit}`;

console.log(`Node ${process.version}, ${cpus().length} cores, ${cpus()[0].model}`);
for (const name of names) {
  const [file, wanted] = name.split(':');
  const parts = wanted?.split(',');
  const { run, PARTS = [] } = await import(`./${file}.ts`);
  const stray = parts?.find((part) => !PARTS.includes(part));
  if (stray !== undefined)
    throw new Error(`"${file}" has no part "${stray}". Its parts: ${PARTS.join(', ') || 'none'}`);
  const rows = await run(parts);
  if (rows[0]?.tenfold !== undefined) {
    console.log(`\n${name}\n\n| Work | Usual size | At that size | At ten times | Ratio |\n|---|---|---|---|---|`);
    for (const { work, size, unit, ours, tenfold } of rows) {
      console.log(
        `| ${[work, size, figure(ours, unit), figure(tenfold, unit), (tenfold / ours).toFixed(1)].join(' | ')} |`,
      );
    }
    continue;
  }
  console.log(`\n${name}\n\n| Work | Postern | Peer | Times better | Target |\n|---|---|---|---|---|`);
  for (const { work, unit, ours, peer, peerName, target, higherIsBetter } of rows) {
    const compared =
      peer === undefined
        ? ['', '']
        : [`${figure(peer, unit)} (${peerName})`, (higherIsBetter ? ours / peer : peer / ours).toFixed(2)];
    console.log(`| ${[work, figure(ours, unit), ...compared, target ?? ''].join(' | ')} |`);
  }
}
