import assert from 'node:assert/strict';
import { generateKeyPairSync, createHash } from 'node:crypto';
import { test } from 'node:test';
import * as fc from 'fast-check';
import { isSecretKey, looksSecret } from '../../src/base/secretShapes.ts';
import { atOnce, STEP } from '../../src/base/steps.ts';
import { oneLine } from '../../src/base/text.ts';
import { isIntact, summarizeArguments } from '../../src/records/audit/summary.ts';
import { Cue, Sieve } from '../../src/records/masking/cue.ts';
import { ShapeScan } from '../../src/records/masking/shapeScan.ts';
import { containsMask, MASK, Redactor } from '../../src/records/redactor.ts';
import { snippet } from '../../src/workspace/answers.ts';

// Put together here, so that no scanner takes this file for a leak.
const noise = (length) => 'aB3dE6gH9jK2mN5pQ8sT1vW4yZ7'.repeat(8).slice(0, length);
const GITHUB = `ghp_${noise(36)}`;
const TOKENS = [
  GITHUB,
  `github_pat_${noise(22)}_${noise(59)}`,
  `glpat-${noise(20)}`,
  `sk-ant-api03-${noise(93)}AA`,
  `sk-proj-${noise(80)}_${noise(20)}`,
  `sk-${noise(48)}`,
  `sk_live_${noise(24)}`,
  `AKIA${noise(16).toUpperCase()}`,
  `AIza${noise(35)}`,
  `xoxb-1234567890-1234567890-${noise(24)}`,
  `npm_${noise(36)}`,
  `hf_${noise(34)}`,
  `SG.${noise(22)}.${noise(43)}`,
  `eyJ${noise(30)}.eyJ${noise(60)}.${noise(43)}`,
];

const redactor = new Redactor();
const encodings = {
  plain: (text) => text,
  json: (text) => JSON.stringify({ content: [{ type: 'text', text }] }),
  'json in json': (text) => JSON.stringify({ text: JSON.stringify({ text }) }),
  'a slice of json': (text) => `tail","text":${JSON.stringify(text)},"next":"hea`,
};

/** `«` and `»` mark what must be masked. All else must come through, in every encoding. */
function check(marked, using = redactor) {
  for (const [name, encode] of Object.entries(encodings)) {
    const expected = encode(marked.replace(/«.*?»/gs, MASK));
    assert.equal(using.mask(encode(marked.replace(/[«»]/g, ''))), expected, `${name}: ${marked}`);
    assert.equal(using.mask(expected), expected, `${name}, masked twice: ${marked}`);
  }
}

test('known token shapes are masked wherever they stand', () => {
  for (const token of TOKENS) {
    assert.ok(looksSecret(token), token);
    for (const [before, after] of [
      ['', ''],
      ['first\n', '\nlast'],
      ['use ', ', then'],
      ['a%3D', '&b'],
      ['\u001b[32m', '\u001b[0m'],
      ['"', '"x'],
    ]) {
      check(`${before}«${token}»${after}`);
    }
  }
});

test('values under secret names are masked, and nothing around them', () => {
  for (const marked of [
    'PORT=80\nDB_PASSWORD=«hunter»\nAPI_KEY=«abcdefghijk» # live\r\nexport STRIPE_KEY="«abc123def456»"\n',
    `API_KEY=«${noise(200)}»\nDB_PASSWORD=«mypassword»\napi_key: «${noise(200)}»\n`,
    'SECRET=«abc»\nTOKEN=«supersecret»\nAPI_SECRET=«a.b.c»\nSECRET_KEY_BASE=«abcdef123456»\nAPI_KEY_2=«1.2.3abc»',
    'DB_PASSWORD = «swordfish»\nhost=db password=«swordfish» user=ann',
    '[{"name":"API_KEY","value":"«abcdef123456»"},{"name":"PORT","value":"abcdef123456"}]',
    'DB_PASSWORD=«two words»\nNEXT=1',
    'DB_PASSWORD=«p@ss(w)0rd!»',
    "DB_PASSWORD='«a b#c»'",
    'DB_PASSWORD="«a\\"b»"',
    'GITHUB_TOKEN=«abcdef123456» npm start',
    'run --password=«swordfish» --api-key=«abcdefgh»',
    'db:\n  password: «hunter2»\n  POSTGRES_PASSWORD: «example»\n',
    'aws_secret_access_key = «wJalrXUtnFEMI/K7MDENG/bPxRfiCYzzzzzzz»\n',
    'spring.datasource.password=«swordfish»\n',
    '//registry.example/:_authToken=«abcd1234efgh5678»\n',
    'Server=db;User Id=sa;Password=«swordfish»;Encrypt=true',
    'https://api.example/v1?q=1&access_token=«abcdef123456»&page=2',
    'postgres://app:«s3cr@t»@db.example:5432/app redis://:«swordfish»@cache',
    `https://«${noise(32)}»@git.example/repo.git`,
    `https://«${GITHUB}»:«x-oauth-basic»@git.example/repo.git`,
    'Authorization: «Basic dXNlcjpwYXNzd29yZA==»\n',
    `curl -H "X-Other: Bearer «${noise(24)}»"`,
    'Cookie: «session=abcdef123456; theme=dark»\nHost: x',
    'const password = "«hunter2»"; const o = { apiKey: \'«abcdef123456»\' };',
    '{"user":"ann","password":"«hunter2»","nested":{"client_secret":"«abcdefghij»"}}',
    'Result: {"accessToken": "«abcdef123456»", "passphrase": "«correct horse»"} (cached)',
    "{'token': '«abcdef123456»'}",
  ]) {
    check(marked);
  }
});

test('cursors, schemas, labels and source code come through', () => {
  for (const text of [
    `{"_meta":{"progressToken":"${noise(20)}"},"max_tokens":4096,"nextPageToken":"${noise(40)}","cursor":"${noise(40)}"}`,
    `{"NextToken":"${noise(40)}","continuation_token":"${noise(40)}","key":"${noise(20)}","publicKey":"${noise(40)}"}`,
    '{"properties":{"password":{"type":"string","description":"The password: at least 8 characters"}},"required":["password"]}',
    '{"password":"Password","forgotPassword":"Forgot it?","token":"hello","secret":true,"apiKey":"<your key>"}',
    '{"dependencies":{"cookie":"^0.7.1","registry-auth-token":"^5.0.2","generate-password":"1.7.1"}}',
    '{"env":{"API_KEY":"${input:key}","GITHUB_TOKEN":"${env:GITHUB_TOKEN}","PWD":"/home/ann"}}',
    'token = getToken()\nconst secret = process.env.SECRET;\npassword = password2\nself.api_key = api_key\n',
    'connect(user=user, password=password, token=self.token)\n  password=read_password(),\n  api_key=key1,\n',
    'interface Login {\n  password: string;\n  token: Token\n  secret: Uint8Array\n  apiKey?: string\n}',
    'type = shown ? "password" : "text"; log("password: " + hidden + "."); url = "?token=" + token + "&x";',
    'API_KEY=\nTOKEN=$(cat file)\nSECRET=${SECRET}\nAPI_KEY=your-key-here\nPASSWORD=********\nMAX_TOKENS=100000',
    "SECRET_KEY=os.environ['SECRET_KEY']\nconst STORAGE_KEY = 'app.v2.settings';\nif (token === 'abcdef123456') {}",
    'Authorization: `Bearer ${token}`, credentials: "same-origin", Bearer authentication-scheme',
    'https://example.com:8080/a@b git@example.com:a/b.git ssh://git@example.com postgres://user:${PASS}@db',
    'const ACCESS_TOKEN = "access_token", BAD_TOKEN = "invalid_token", HEX_PAT = "[0-9A-Fa-f]{1,4}";',
    'a();i.token=function(e){};t.lastToken=n1,x=2;f({password:O,zip64:A})',
    `PRIVATE_KEY=/etc/ssl/site.pem\nSORT_KEY=name\n{"token":"0x${'a1'.repeat(20)}"}`,
    'task-abcdefghijklmnopqrstuvwxyz risk-assessment-for-the-whole-quarter sk-learn',
    'const PEM = "-----BEGIN PRIVATE KEY-----\\n" + body + "\\n-----END PRIVATE KEY-----";',
  ]) {
    check(text);
  }
});

test('base64 data comes through as the same object', () => {
  const bytes = createHash('shake256', { outputLength: 3_000_000 }).update('image').digest();
  for (const data of [bytes.toString('base64'), bytes.toString('base64url')]) {
    const result = { content: [{ type: 'image', mimeType: 'image/png', data }] };
    assert.equal(redactor.maskValue(result), result);
  }
});

test('a private key loses its body, also when it is cut off', () => {
  const pem = generateKeyPairSync('ec', { namedCurve: 'P-256' }).privateKey.export({ type: 'pkcs8', format: 'pem' });
  const [opening, ...rest] = String(pem).trim().split('\n');
  const closing = rest.pop();
  check(`before\n${opening}\n«${rest.join('\n')}»\n${closing}\nafter`);
  check(`${opening}\n«${rest[0]}\n${rest[1]}»\n(truncated)`);
  assert.equal(redactor.find({ key: pem }), 'a private key');
});

test('configured values are masked in each spelling', () => {
  const own = new Redactor();
  const secret = 'pä"ss/w&rd <1>\\x';
  for (const value of [secret, 'Bearer opaquevalue', 'monkey', 'on', '12345678', '{"k":"inner value"}']) own.add(value);
  check(`a «${secret}» b «${encodeURIComponent(secret)}» c «opaquevalue»`, own);
  check('«monkey», monkeys on a branch', own);
  const foreign =
    '{"a" : "x p\\u00e4\\u0022ss\\/w\\u0026rd \\u003c1\\u003e\\\\x \\u00e9", "n": 12345678, "big": 1.0e400}';
  assert.equal(own.mask(foreign), `{"a" : "x ${MASK} \\u00e9", "n": 12345678, "big": 1.0e400}`);
  assert.deepEqual(own.maskValue({ text: '{"k":"inner value"}' }), { text: MASK });
});

test('a configured value is masked in base64, wherever it starts, and as each URL encoder writes it', async () => {
  const secrets = fc.string({ unit: 'grapheme', minLength: 6 }).filter((secret) => secret === secret.trim());
  const property = fc.property(secrets, fc.string(), fc.string(), (secret, user, rest) => {
    const own = new Redactor();
    own.add(secret);
    const bytes = Buffer.from(`${user}:${secret}${rest}`);
    for (const text of [bytes.toString('base64'), bytes.toString('base64url')]) {
      const left = text.length - Math.floor((Buffer.byteLength(secret) * 4) / 3) + MASK.length;
      const masked = JSON.parse(own.mask(JSON.stringify({ sent: text }))).sent;
      assert.ok(masked.includes(MASK) && masked.length <= left, masked);
    }
  });
  await fc.assert(property, { seed: 1, numRuns: 200 });

  const own = new Redactor();
  for (const value of ['pass/word (1)!é', 'monkey', `Basic ${btoa('ann:opensesame')}`]) own.add(value);
  check('«pass/word%20%281%29%21%C3%A9» «pass%2Fword+%281%29%21%C3%A9» «pass/word%20(1)!%C3%A9»', own);
  check('«pass%2fword%20(1)!%c3%a9» «pass%252Fword%2520(1)!%25C3%25A9» «opensesame»', own);
  check(`sent «${btoa('monkey')}»`, own);
  check(btoa(`${'a long story. '.repeat(30)}The monkey left.`), own);
});

test('maskValue copies only what holds a secret, and find names it', () => {
  const value = { clean: { a: [1, null] }, list: [{ password: 'hunter2' }], [GITHUB]: true };
  const masked = redactor.maskValue(value);
  assert.deepEqual(masked, { clean: value.clean, list: [{ password: MASK }], [MASK]: true });
  assert.equal(redactor.maskValue({ Name: 'DB_PASSWORD', Value: 'hunter2' }).Value, MASK);
  assert.equal(masked.clean, value.clean);
  assert.equal(value.list[0].password, 'hunter2');
  assert.equal(redactor.find({ text: `see ${GITHUB}` }), 'a GitHub token');
  assert.equal(redactor.find(value.clean), undefined);
  assert.ok(containsMask(masked) && !containsMask(value));
  const deep = JSON.parse(`${'['.repeat(50_000)}"${GITHUB}"${']'.repeat(50_000)}`);
  assert.ok(containsMask(redactor.maskValue(deep)));
});

test('headers', () => {
  assert.deepEqual(
    redactor.maskHeaders({
      Authorization: 'Bearer x',
      'X-Api-Key': 'k',
      'set-cookie': 'a=b',
      Accept: '*/*',
      Via: GITHUB,
    }),
    { Authorization: `Bearer ${MASK}`, 'X-Api-Key': MASK, 'set-cookie': MASK, Accept: '*/*', Via: MASK },
  );
  for (const name of ['GITHUB_TOKEN', 'OPENAI_API_KEY', 'PGPASSWORD', 'SMTP_PASS', 'clientSecret', 'GH_PAT', 'token']) {
    assert.ok(isSecretKey(name), name);
  }
  for (const name of [
    'PATH',
    'PWD',
    'MAX_TOKENS',
    'progressToken',
    'PUBLIC_KEY',
    'TOKEN_URL',
    'key',
    'bypass',
    'USE_AUTH',
    'Access-Control-Allow-Credentials',
  ]) {
    assert.ok(!isSecretKey(name), name);
  }
});

const pieces = fc.constantFrom(
  ...'password|API_KEY|Cookie|=|: |:|"|\'|\\|\n| |,|{|}|é|\u0001|😀|?|hunter2|abcdef123456'.split('|'),
  ...` ${GITHUB} |x://u:|@h|nested-known-value|-----BEGIN PRIVATE KEY-----|-----END`.split('|'),
);
const awkward = fc.array(pieces, { maxLength: 12 }).map((parts) => parts.join(''));
const values = fc.oneof(fc.array(awkward), fc.dictionary(awkward, awkward), fc.record({ password: awkward }));

test('masked JSON is valid, and says what maskValue says', async () => {
  const own = new Redactor();
  own.add('nested-known-value');
  const property = fc.property(values, (value) => {
    const masked = own.mask(JSON.stringify(value));
    assert.equal(JSON.stringify(JSON.parse(masked)), JSON.stringify(own.maskValue(value)));
    assert.ok(!masked.includes(GITHUB) && !masked.includes('nested-known-value'));
  });
  await fc.assert(property, { seed: 1, numRuns: 3000 });
});

test('JSON that is masked as a fragment stays valid too', async () => {
  const own = new Redactor();
  own.add('nested-known-value');
  const property = fc.property(values, (value) => {
    const masked = own.mask(`0,${JSON.stringify(value)}]`);
    JSON.parse(`[${masked}`);
    assert.ok(!masked.includes(GITHUB));
  });
  await fc.assert(property, { seed: 1, numRuns: 3000 });
});

test('a secret is found wherever it lies between two steps, in text and in JSON', async () => {
  const own = new Redactor();
  own.add('nested-known-value');
  for (const line of [GITHUB, 'API_KEY=abcdef123456', 'x://u:hunter2@h', 'nested-known-value']) {
    for (let offset = STEP - 45; offset < STEP + 5; offset++) {
      const around = (text) => `key: _\n${'. '.repeat(STEP).slice(0, offset)}\n${text}\n${' '.repeat(STEP)}`;
      const [text, masked] = [around(line), around(own.mask(line))];
      assert.ok(masked.includes(MASK) && (await own.maskInTurns(text)) === masked, `${line} at ${offset}`);
      const json = (one) => JSON.stringify(one.split('\n'));
      assert.ok(own.mask(json(text)) === json(masked), `${line} at ${offset}, in JSON`);
    }
  }
});

test('the sieve finds each cue wherever its pattern matches, and nowhere else', async () => {
  const cues = [...new ShapeScan().cues, new Cue(['abc', 'Zz9x'], 'abc|Zz9x')];
  const sieve = new Sieve(cues);
  const words = [...cues.flatMap(({ leads }) => leads), ...TOKENS, 'Zz9x', 'PassWord', 'Bearer ', 'u:p@', '\u0161bc'];
  const piece = fc.oneof(
    fc.constantFrom(...words),
    fc.constantFrom('=', ':', '"', '\\', '/', ' '),
    fc.string({ unit: 'binary' }),
  );
  await fc.assert(
    fc.property(fc.array(piece, { size: 'medium' }), fc.nat(40), (pieces, shortOfStep) => {
      const start = STEP - shortOfStep;
      const text = ' '.repeat(start) + pieces.join('');
      const sightings = atOnce(sieve.sight(text));
      for (const cue of cues) {
        const matches = text.matchAll(new RegExp(`(?=${cue.pattern.source})`, cue.pattern.flags.replace('y', 'g')));
        assert.deepEqual(
          sightings?.get(cue) ?? [],
          Array.from(matches, ({ index }) => index),
        );
      }
    }),
    { seed: 12, numRuns: 300 },
  );
});

test('a configured value with no three letters or digits in a row is masked too', () => {
  const own = new Redactor();
  for (const value of ['пароль', 'a1!b2#c3$']) own.add(value);
  check('«пароль» and «a1!b2#c3$», not a1', own);
});

test('the progress token that most frames carry is no cue', () => {
  const frame = '{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"_meta":{"progressToken":1}}}';
  assert.equal(new Sieve(new ShapeScan().cues).showsIn(frame), false);
});

test('masking pauses often, whatever makes a value large', () => {
  const size = 20 * STEP;
  const large = ['token=', 'plain words ', `${GITHUB} `, '{"token":"a"},'].map((text) =>
    text.repeat(size / text.length),
  );
  for (const value of [...large, Array.from({ length: size / 16 }, () => 1), JSON.stringify([large[0]])]) {
    assert.ok([...redactor.finding(value)].length >= 10, String(value).slice(0, 20));
  }
});

test('the summary of arguments is masked, bounded, and says when it is not whole', () => {
  const args = { path: '/a', list: [1, { b: null }] };
  assert.deepEqual(summarizeArguments(args, redactor), { args, argsComplete: true });
  const cut = summarizeArguments({ path: '/a', content: `${'x'.repeat(1990)} ${GITHUB} ${'y'.repeat(1e6)}` }, redactor);
  assert.ok(!cut.argsComplete && !JSON.stringify(cut).includes('ghp_'));
  assert.deepEqual(Object.values(cut.args).map(isIntact), [true, false]);
  const wide = summarizeArguments({ rows: Array.from({ length: 100_000 }, () => 'row') }, redactor);
  assert.ok(JSON.stringify(wide).length < 10_000 && !isIntact(wide.args.rows));
  assert.deepEqual(summarizeArguments({ password: 'hunter2' }, redactor), {
    args: { password: MASK },
    argsComplete: false,
  });
});

test('a key that was harmless is masked once it is known to be a secret', () => {
  const own = new Redactor();
  const value = { rows: [{ swordfish42: 1 }] };
  assert.equal(own.maskValue(value), value);
  own.add('swordfish42');
  assert.deepEqual(own.maskValue(value), { rows: [{ [MASK]: 1 }] });
});

test('bytes in base64 are masked as what they hold, and stay base64', () => {
  const redactor = new Redactor();
  redactor.add('configured-9f8e7d6c');
  const through = (text) => {
    const encoded = Buffer.from(text, 'latin1').toString('base64');
    const { blob } = redactor.maskValue({ uri: 'a:b', blob: encoded });
    assert.equal(Buffer.from(blob, 'base64').toString('base64'), blob);
    return Buffer.from(blob, 'base64').toString('latin1');
  };
  assert.equal(through('key configured-9f8e7d6c.'), `key ${MASK}.`);
  assert.equal(through('\0\xff configured-9f8e7d6c \xfe'), `\0\xff ${MASK} \xfe`);
  assert.equal(through('password: "Tr0ub4dor&3x"\n'), `password: "${MASK}"\n`);
  const image = { type: 'image', mimeType: 'image/svg+xml', data: btoa('<a>configured-9f8e7d6c</a>') };
  assert.equal(atob(redactor.maskValue(image).data), `<a>${MASK}</a>`);
  const harmless = { uri: 'a:b', blob: btoa('nothing to hide') };
  assert.equal(redactor.maskValue(harmless), harmless);
});

test('text that is cut before it is masked keeps no half of a token', () => {
  const token = `ghp_${'a1B2'.repeat(9)}`;
  const redactor = new Redactor();
  for (let gap = 0; gap < 300; gap++) {
    const [filler, rest] = [' '.repeat(gap % 2) + 'x '.repeat(gap >> 1), 'y '.repeat(200)];
    for (const shown of [
      oneLine(`${filler} ${token} ${rest}`, 200),
      snippet(`needle ${filler} ${token} ${rest}`, 'needle'),
      snippet(`${rest} ${token} ${filler} needle ${rest}`, 'needle'),
    ]) {
      assert.doesNotMatch(redactor.mask(shown), /a1B2a/, shown);
    }
    assert.match(snippet(`${filler} ${token} ${rest}`, 'ghp_'), /ghp_/);
  }
});
