import assert from 'node:assert/strict';
import { existsSync, mkdirSync, readdirSync, readFileSync, statSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { send, startGateway, stateless } from '../support/httpGateway.ts';
import { fixture, scratch } from '../support/scratch.ts';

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

test('a shared gateway, with its own flags for V8, and a command each find their bytecode again', async (t) => {
  const box = scratch(t);
  const config = ['--config', box.servers({ t: fixture('trivial.mjs') })];
  const { token } = (await box.cli(['token', 'add', 'bot', '--json'])).json;
  const useBoth = async () => {
    const { url, child, exited } = await startGateway(box, config);
    const reply = await send(url, stateless(token, 'tools/call', { name: 't__echo', arguments: { text: 'hi' } }));
    assert.equal((await reply.ended).at(-1).result.content[0].text, 'hi');
    child.kill();
    await exited;
    assert.equal((await box.cli(['call', 't', 'echo', '--args', '{"text":"hi"}', ...config])).status, 0);
    const folder = join(box.home, 'compiled');
    return readdirSync(folder).map((name) => `${name} ${statSync(join(folder, name)).mtimeMs}`);
  };
  const first = await useBoth();
  const second = await useBoth();
  assert.ok(first.some((file) => file.includes('-session-')));
  assert.deepEqual(
    first.filter((file) => !second.includes(file)),
    [],
  );
});
