import assert from 'node:assert/strict';
import { existsSync, mkdirSync, readdirSync, readFileSync, statSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { scratch } from '../support/scratch.ts';

test('kept bytecode is private, is used again, and is replaced when it is damaged', async (t) => {
  const box = scratch(t);
  const folder = join(box.home, 'compiled');
  const run = async () => assert.deepEqual((await box.cli(['servers', '--json'])).json, []);
  await run();
  assert.ok(!existsSync(folder), 'it makes no state folder for its own sake');

  mkdirSync(box.home, { recursive: true });
  await run();
  const file = join(
    folder,
    readdirSync(folder).find((name) => name.includes('-host-'))!,
  );
  const first = statSync(file);
  if (process.platform !== 'win32') assert.equal(first.mode & 0o777, 0o600);
  await run();
  assert.equal(statSync(file).ino, first.ino);

  const damaged = readFileSync(file).fill(0xff, 1000, 100_000);
  writeFileSync(file, damaged);
  await run();
  assert.ok(!readFileSync(file).equals(damaged));
});
