import assert from 'node:assert/strict';
import { test } from 'node:test';
import * as fc from 'fast-check';
import { addressProblem } from '../../src/mcp/oauth/addresses.ts';

const NAMES = {
  'mcp.example': ['203.0.113.1'],
  'id.example': ['203.0.113.2', '2001:db8::2'],
  'mcp.corp.example': ['10.0.0.1'],
  'id.corp.example': ['10.0.0.2'],
  'mixed.example': ['203.0.113.3', '192.168.0.3'],
  'self.example': ['127.0.0.1'],
};
const PUBLIC = 'https://mcp.example/mcp';
const INTRANET = 'https://mcp.corp.example/mcp';
const LOCAL = 'http://localhost:3000/mcp';

// Only decides: nothing is looked up or contacted.
const problem = (target, server) => addressProblem(new URL(target), new URL(server), async (name) => NAMES[name] ?? []);

const CASES: Array<[string, string, RegExp | undefined]> = [
  [PUBLIC, 'https://id.example/token', undefined],
  [PUBLIC, 'https://known-only-to-the-proxy.example/', undefined],
  [PUBLIC, 'http://id.example/token', /not https/],
  [PUBLIC, 'http://localhost/token', /not https/],
  [PUBLIC, 'javascript:void(0)', /not https/],
  [PUBLIC, 'file:///notes.txt', /not https/],
  [PUBLIC, 'https://user@id.example/', /user name/],
  [PUBLIC, 'https://app.localhost./', /this machine/],
  [PUBLIC, 'https://0x7f.1/', /this machine/],
  [PUBLIC, 'https://0.0.0.0/', /this machine/],
  [PUBLIC, 'https://[::1]/', /this machine/],
  [PUBLIC, 'https://self.example/', /this machine/],
  [PUBLIC, 'https://id.corp.example/', /private/],
  [PUBLIC, 'https://mixed.example/', /private/],
  [PUBLIC, 'https://[fd12::1]/', /private/],
  [PUBLIC, 'https://169.254.1.1/', /link-local/],
  [INTRANET, 'https://id.corp.example/', undefined],
  [INTRANET, 'https://id.example/', undefined],
  [INTRANET, 'https://localhost/', /this machine/],
  [INTRANET, 'https://[fe80::1]/', /link-local/],
  ['http://mcp.corp.example/mcp', 'http://mcp.corp.example/token', /not https/],
  ['https://mixed.example/mcp', 'https://id.corp.example/', /private/],
  ['https://self.example/mcp', 'http://127.0.0.1/', /not https/],
  ['https://self.example/mcp', 'https://self.example:8443/', undefined],
  [LOCAL, 'http://127.0.0.1:4000/token', undefined],
  [LOCAL, 'https://id.example/', undefined],
  [LOCAL, 'https://id.corp.example/', undefined],
  [LOCAL, 'http://id.corp.example/', /not https/],
  [LOCAL, 'https://169.254.1.1/', /link-local/],
];

for (const [server, target, expected] of CASES) {
  test(`${server} ${expected ? 'may not' : 'may'} name ${target}`, async () => {
    if (expected) assert.match((await problem(target, server)) ?? '', expected);
    else assert.equal(await problem(target, server), undefined);
  });
}

test('no spelling of a private IPv4 address passes for a public server', () => {
  const byte = fc.nat(255);
  const prefix = fc.oneof(
    fc.tuple(fc.constantFrom(10, 127), byte),
    fc.tuple(fc.constant(172), fc.integer({ min: 16, max: 31 })),
    fc.constant([192, 168]),
  );
  const property = fc.property(prefix, byte, byte, async (head, c, d) => {
    const parts = [...head, c, d];
    const dotted = parts.join('.');
    const whole = parts.reduce((sum, part) => sum * 256 + part);
    const octal = parts.map((part) => `0${part.toString(8)}`).join('.');
    for (const host of [dotted, whole, `0x${whole.toString(16)}`, octal, `[::ffff:${dotted}]`]) {
      assert.ok(await problem(`https://${host}/`, PUBLIC), String(host));
    }
  });
  return fc.assert(property, { seed: 1, numRuns: 50 });
});
