import assert from 'node:assert/strict';
import { test } from 'node:test';
import * as fc from 'fast-check';
import { PosternError } from '../../src/base/errors.ts';
import { withPlaceholdersAsInputs, withSecretsAsInputs } from '../../src/config/paste/draftInputs.ts';
import { shellWords } from '../../src/config/paste/shellWords.ts';
import { parseSnippet } from '../../src/config/paste/snippet.ts';
import { TOKEN } from '../support/config.ts';

const url = 'https://mcp.example.com/mcp';
const npx = { command: 'npx', args: ['-y', 'pkg'] };
const json = JSON.stringify(npx);

const CASES: Array<[string, string, object]> = [
  [`{"mcpServers": {"a": ${json}}}`, 'a', npx],
  [`\`\`\`json\n// in your settings\n{"servers": {"a": ${json},},}\n\`\`\``, 'a', npx],
  [`{"mcp": {"servers": {"a": ${json}}}}`, 'a', npx],
  [`"mcpServers": {"a": ${json}}`, 'a', npx],
  [`"a": ${json},`, 'a', npx],
  [`{"a": ${json}}`, 'a', npx],
  [json, 'pkg', npx],
  ['{"command": "npx -y pkg"}', 'pkg', npx],
  ['{"context_servers": {"a": {"command": {"path": "npx", "args": ["-y", "pkg"]}}}}', 'a', npx],
  [`{"mcpServers": {"a": {"serverUrl": "${url}"}}}`, 'a', { url }],
  [
    '{"mcpServers": {"a": {"command": "x", "timeout": 60, "autoApprove": ["rm"]}}}',
    'a',
    { command: 'x', timeoutMs: 60_000 },
  ],
  ['[mcp_servers.a]\ncommand = "npx"\nargs = ["-y", "pkg"]', 'a', npx],
  ['$ npx -y pkg # start it', 'pkg', npx],
  [
    'npx -y @modelcontextprotocol/server-filesystem "/My Files" ~/文档',
    'filesystem',
    { command: 'npx', args: ['-y', '@modelcontextprotocol/server-filesystem', '/My Files', '~/文档'] },
  ],
  ['npx @playwright/mcp@latest', 'playwright', { command: 'npx', args: ['@playwright/mcp@latest'] }],
  [
    'A=1 uvx mcp-server-git --repository $(pwd)',
    'git',
    { command: 'uvx', args: ['mcp-server-git', '--repository', '${workspaceFolder}'], env: { A: '1' } },
  ],
  [
    'docker run -i \\\n  -e T=$T \\\r\n  ghcr.io/github/github-mcp-server',
    'github',
    { command: 'docker', args: ['run', '-i', '-e', 'T=${env:T}', 'ghcr.io/github/github-mcp-server'] },
  ],
  [
    'node C:\\tools\\weather\\build\\index.js "C:\\My Files\\"',
    'weather',
    { command: 'node', args: ['C:\\tools\\weather\\build\\index.js', 'C:\\My Files\\'] },
  ],
  [`${url}?a=1&b=2`, 'example', { url: `${url}?a=1&b=2` }],
  ['localhost:3000/mcp', 'local', { url: 'http://localhost:3000/mcp' }],
  ['claude mcp add a -s user -e A=1 B=2 -- npx -y pkg', 'a', { ...npx, env: { A: '1', B: '2' } }],
  ['claude mcp add --env=A=1 a npx -y pkg', 'a', { ...npx, env: { A: '1' } }],
  ['claude mcp add a npx -- -y pkg', 'a', npx],
  [
    `claude mcp add --transport sse a ${url} --header "X-Team: web"`,
    'a',
    { type: 'sse', url, headers: { 'X-Team': 'web' } },
  ],
  [`claude mcp add-json a '{"url": "${url}", "headers": {"A": "\${B}"}}'`, 'a', { url, headers: { A: '${B}' } }],
  [`codex mcp add a --url ${url}`, 'a', { url }],
  [`code --add-mcp "{\\"name\\":\\"a\\",\\"command\\":\\"x\\"}"`, 'a', { command: 'x' }],
];

test('what READMEs give', () => {
  for (const [text, name, entry] of CASES) assert.deepEqual(parseSnippet(text), [{ name, entry, inputs: [] }], text);
});

test('what is no server is refused with the cause', () => {
  for (const [text, message] of [
    ['', /no command/],
    ['{"a": 1}', /no server/],
    ['{"command": "x"\n"args": []}', /Line 2: A comma/],
    ['{"command": "x", "sandbox": "yes"}', /sandbox/],
    ['cd x && node y', /"&&"/],
    ['npm install x\nnpx x', /more than one command/],
    ['npx "x', /not closed/],
    ['x $(cat token)', /needs a shell/],
    ['claude mcp add a', /lacks/],
    ['claude mcp add --what a x', /--what is not known/],
    ['wss://example.com', /must start with https/],
  ] as const) {
    assert.throws(() => parseSnippet(text), { code: 'usage', message }, text);
  }
});

test('quoted words come back as they were, and any text gives servers or a clear error', async () => {
  const word = fc.string({ unit: 'grapheme' }).filter((text) => !text.includes('${'));
  const quote = (text) => `'${text.replaceAll("'", "'\\''")}'`;
  await fc.assert(
    fc.property(fc.array(word), (words) => assert.deepEqual(shellWords(words.map(quote).join(' ')), words)),
    { seed: 3 },
  );
  const piece = fc.constantFrom(...CASES.flatMap(([text]) => text.split(/(?=[ ",])/)));
  await fc.assert(
    fc.property(fc.array(piece), (pieces) => {
      try {
        assert.ok(parseSnippet(pieces.join('')).every(({ entry }) => entry.command ?? entry.url));
      } catch (error) {
        if (!(error instanceof PosternError)) throw error;
      }
    }),
    { seed: 4, numRuns: 1000 },
  );
});

test('secrets and placeholders become inputs', () => {
  const [draft] = parseSnippet(
    `claude mcp add gh -e API_KEY=<your api key> -e T=${TOKEN} -- x postgres://me:hunter22@db <folder>`,
  );
  const { entry, inputs } = withSecretsAsInputs(withPlaceholdersAsInputs(draft));
  assert.deepEqual(entry, {
    command: 'x',
    args: ['postgres://me:${input:gh-password}@db', '${input:gh-folder}'],
    env: { API_KEY: '${input:gh-api-key}', T: '${input:gh-t}' },
  });
  assert.deepEqual(
    inputs.map(({ declaration, answer }) => [declaration.id, declaration.password, answer]),
    [
      ['gh-api-key', true, undefined],
      ['gh-folder', false, undefined],
      ['gh-t', true, TOKEN],
      ['gh-password', true, 'hunter22'],
    ],
  );
});
