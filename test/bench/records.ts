// What masking, the audit and undo cost by themselves. Masking is set against parsing the same JSON, which every client does.
import { randomBytes } from 'node:crypto';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { Audit } from '../../src/records/audit/audit.ts';
import { latestCalls } from '../../src/records/audit/read.ts';
import { verifyAudit } from '../../src/records/audit/verify.ts';
import { Redactor } from '../../src/records/redactor.ts';
import { UndoStore } from '../../src/records/undo/store.ts';
import { auditEntries, OK, recordOf } from '../support/records.ts';
import { ROOT, scratch } from '../support/scratch.ts';
import { median } from './figures.ts';

async function timed(work, runs = 5) {
  const times: number[] = [];
  for (let run = 0; run < runs; run++) {
    const start = performance.now();
    await work(run);
    times.push(performance.now() - start);
  }
  return median(times);
}

export async function run() {
  const rows: object[] = [];
  const redactor = new Redactor();
  redactor.add(randomBytes(16).toString('hex'));
  const source = readFileSync(join(ROOT, 'node_modules/ajv/dist/core.js'), 'utf8');
  const texts = { 'source code': source.repeat(8e6 / source.length), base64: randomBytes(6e6).toString('base64') };
  for (const [name, text] of Object.entries(texts)) {
    const json = JSON.stringify({ content: [{ type: 'text', text }] });
    const result = JSON.parse(json);
    const [ours, peer] = [await timed(() => redactor.maskValue(result)), await timed(() => JSON.parse(json))];
    rows.push({ work: `Mask 8 MB of ${name}`, unit: 'ms', ours, peer, peerName: 'JSON.parse' });
  }

  const box = scratch();
  const audit = new Audit({ home: box.home });
  const record = (begun) => (run) => {
    for (let index = 0; index < 10_000; index++) {
      const call = recordOf(`${begun}-${run}-${index}`);
      if (begun) audit.begin(call);
      audit.finish(call, OK);
    }
  };
  rows.push({ work: 'Audit a call that reads', unit: 'µs', ours: (await timed(record(false))) / 10 });
  rows.push({ work: 'Audit a call that writes', unit: 'µs', ours: (await timed(record(true))) / 10 });
  await audit.close();
  for (const [work, read] of Object.entries({
    'Read 100,000 calls': () => auditEntries(box.home),
    'Read the latest 100 of them': () => latestCalls(box.home, 100, () => true),
    'Verify them': () => verifyAudit(box.home),
  })) {
    rows.push({ work, unit: 'ms', ours: await timed(read, 3) });
  }

  const store = new UndoStore({ home: box.home, audit });
  const path = box.write('file.js', source);
  const keepAndSettle = async (run) => {
    const checkpoint = await store.keep(`${run}`, [path], []);
    box.write(path, source + run);
    await checkpoint.settle(true);
  };
  rows.push({ work: 'Keep and compare one source file', unit: 'ms', ours: await timed(keepAndSettle, 1200) });
  await box.remove();
  return rows;
}
