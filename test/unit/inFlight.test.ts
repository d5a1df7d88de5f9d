import assert from 'node:assert/strict';
import { test } from 'node:test';
import { getHeapSpaceStatistics, setFlagsFromString } from 'node:v8';
import { runInNewContext } from 'node:vm';
import * as fc from 'fast-check';
import { InFlight } from '../../src/base/inFlight.ts';
import { Underway } from '../../src/base/underway.ts';

test('it answers as a Map does, in the same order', async () => {
  const steps = fc.array(fc.tuple(fc.boolean(), fc.nat(30)), { minLength: 600, maxLength: 1200 });
  await fc.assert(
    fc.property(steps, (changes) => {
      const [ours, model] = [new InFlight<number, number>(), new Map<number, number>()];
      for (const [value, [sets, key]] of changes.entries()) {
        if (sets) for (const map of [ours, model]) map.set(key, value);
        else assert.equal(ours.delete(key), model.delete(key));
        assert.deepEqual([ours.size, ours.has(key), ours.get(key)], [model.size, model.has(key), model.get(key)]);
      }
      assert.deepEqual([[...ours.keys()], [...ours.values()]], [[...model.keys()], [...model.values()]]);
    }),
    { seed: 20270109, numRuns: 30 },
  );
});

test('a walk that deletes as it goes meets each entry that is left, and no other', () => {
  const map = new InFlight<number, number>();
  for (let key = 0; key < 1000; key++) map.set(key, key);
  const met: number[] = [];
  for (const key of map.values()) {
    met.push(key);
    for (const gone of [key, key + 1]) map.delete(gone);
  }
  assert.deepEqual(
    met,
    Array.from({ length: 500 }, (_, at) => at * 2),
  );
});

test('what came and went stays out of the old heap, also after the map has grown old', () => {
  setFlagsFromString('--expose-gc');
  const collect = runInNewContext('gc');
  const oldBytes = () => getHeapSpaceStatistics().find(({ space_name }) => space_name === 'old_space')!.space_used_size;
  const growthOf = (map) => {
    map.set('lingering', 0);
    for (let round = 0; round < 2; round++) collect();
    const before = oldBytes();
    for (let call = 1; call <= 50_000; call++) {
      const key = {};
      map.set(key, [call]);
      map.delete(key);
      if (call % 5000 === 0) collect({ type: 'minor' });
    }
    return oldBytes() - before;
  };
  const [plain, ours] = [growthOf(new Map()), growthOf(new InFlight())];
  assert.ok(ours < plain / 4, `${ours} bytes, and ${plain} with a Map. If those are alike, InFlight can go.`);
});

test('waiting for work under way outlasts a failure, and takes no later work', async () => {
  const underway = new Underway();
  const [failing, slow] = [Promise.withResolvers(), Promise.withResolvers()];
  const tracked = underway.track(failing.promise);
  void underway.track(slow.promise);
  let settled = false;
  const waiting = underway.settled().then(() => (settled = true));
  void underway.track(new Promise(() => undefined));
  failing.reject(new Error('failed'));
  await assert.rejects(tracked, /failed/);
  await new Promise(setImmediate);
  assert.equal(settled, false);
  slow.resolve(undefined);
  await waiting;
});
