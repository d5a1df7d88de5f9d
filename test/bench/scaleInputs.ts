// Seeded, varied inputs for the scale benchmark. The same size always gives the same input.
import { createHash } from 'node:crypto';
import { join } from 'node:path';
import { Audit } from '../../src/records/audit/audit.ts';
import { recorder as frameRecorder } from '../support/capture.ts';
import { reader, recorder } from '../support/recorder.ts';
import { OK, recordOf } from '../support/records.ts';
import { fixture } from '../support/scratch.ts';

const VERBS = 'get list search create update delete export merge archive compare'.split(' ');
const NOUNS = 'issue invoice page branch table ticket user channel report alert bucket query déjà 记录'.split(' ');

export const hex = (seed, length = 32) => createHash('sha256').update(String(seed)).digest('hex').slice(0, length);
const below = (bound, seed) => parseInt(hex(seed, 8), 16) % bound;
const pick = (items, seed) => items[below(items.length, seed)];
export const times = <T>(length: number, make: (index: number) => T) => Array.from({ length }, (_, at) => make(at));
export const toolName = (at) => `${VERBS[at % VERBS.length]}_${NOUNS[at % 11]}_${at}`;
export const prose = (seed, most = 40) =>
  times(3 + below(most, seed), (at) => pick([...VERBS, ...NOUNS, 'the', 'of', 'first'], `${seed}.${at}`)).join(' ');

const FIELDS = [
  { type: 'string' },
  { type: 'integer', minimum: 0 },
  { enum: VERBS },
  { type: 'array', items: { type: 'object', properties: { id: { type: 'string' } } } },
];

export const tools = (count, seed = '') =>
  times(count, (at) =>
    reader(toolName(at), {
      description: `${prose(seed + at)}. ${at % 4 ? '' : `Call ${toolName(at + 1)} or page_token first.`}`,
      inputSchema: {
        type: 'object',
        properties: Object.fromEntries(
          times(below(7, at), (n) => [`field${n}`, { ...pick(FIELDS, `${seed}${at}.${n}`), description: prose(n, 9) }]),
        ),
      },
    }),
  );

/** Servers named `s0` and up. Each has 20 tools of its own. */
export const runnable = (box, count) =>
  Object.fromEntries(times(count, (at) => [`s${at}`, recorder(box, tools(20, `s${at}`), `s${at}`).entry]));

/** Servers named `c0` and up, of which only the first is ever started. Most have a secret. */
export const configured = (count) =>
  Object.fromEntries(
    times(count, (at) => [
      `c${at}`,
      at % 3 === 2
        ? { url: `http://127.0.0.1:9/${at}`, headers: { Authorization: `Bearer ${hex(at, 40)}` } }
        : { ...fixture('trivial.mjs', `c${at}`), env: at % 3 ? { API_KEY: hex(at) } : { MODE: pick(VERBS, at) } },
    ]),
  );

const CONDITIONS = [
  () => undefined,
  (at) => ({ path: { within: `\${workspaceFolder}/${hex(at, 6)}` } }),
  (at) => ({ path: { glob: `**/${hex(at, 6)}*.pem` } }),
  (at) => ({ text: { equals: hex(at) } }),
  (at) => ({ text: { schema: { type: 'string', minLength: 1000 + at } } }),
];

/** Some are about the tools that are called, but none stops a call. */
export function writeRules(box, count) {
  const rules = times(count, (at) => {
    const args = pick(CONDITIONS, at)(at);
    const tool = args && at % 10 === 0 ? '*' : `${pick(VERBS, `v${at}`)}_*_${hex(at, 5)}x`;
    const server = at % 3 ? `s${below(50, at)}` : undefined;
    return { action: pick(['allow', 'ask', 'deny'], `a${at}`), server, tool, args };
  });
  box.write(join(box.home, 'policy.json'), { rules });
}

/** The calls numbered from `from`, a second apart, in traces of 20. Call N has the id `hex(N)`. */
export async function writeAudit(box, count, from = 0) {
  const audit = new Audit({ home: box.home });
  const reasons = times(97, prose);
  const start = Date.now() - 200_000_000;
  for (let at = from; at < count; at++) {
    const record = recordOf(hex(at), {
      time: new Date(start + at * 1000).toISOString(),
      server: `s${at % 23}`,
      tool: toolName(at % 61),
      args: { path: `src/${at}.ts` },
      reason: reasons[at % 97],
      traceId: hex(`trace${Math.floor(at / 20)}`),
      parentId: at % 20 > 14 ? hex(at - 1) : undefined,
    });
    audit.finish(record, at % 17 ? OK : { ...OK, outcome: 'error' });
  }
  await audit.close();
}

export async function writeFrames(box, count) {
  const { send, handshake, capture, file } = frameRecorder(undefined, { recording: false }, box);
  const texts = times(97, (at) => prose(at, 300));
  handshake();
  for (let id = 1; id <= count / 2; id++) {
    send('out', { id, method: 'tools/call', params: { name: toolName(id % 61), arguments: { text: hex(id) } } });
    send('in', { id, result: { content: [{ type: 'text', text: texts[id % 97] }], isError: id % 50 === 0 } });
  }
  await capture.close();
  return file;
}
