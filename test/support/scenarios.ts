import { mkdirSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { pathToFileURL } from 'node:url';
import { reader, recorder, tool } from './recorder.ts';

const TOKEN = `ghp_${'a1B2c3D4e5F6'.repeat(3)}`;

/** Lays out one workspace, one server named `lab` and one policy, for every scenario. */
export function prepareScenarios(box) {
  const lab = recorder(box, [
    reader('read_file'),
    reader('delete_file'),
    reader('get_commit'),
    reader('audited'),
    reader('fetch'),
    reader('typed', { inputSchema: { type: 'object', properties: { n: { type: 'number' } }, required: ['n'] } }),
    tool('unmarked'),
    tool('write_file', { readOnlyHint: false }),
    tool('write_anything'),
    tool('drop_table'),
    tool('run'),
    tool('wanted_by_workspace'),
  ]);
  box.servers({ lab: lab.entry });
  box.write('src/a.txt', 'a');
  box.write('src-private/b.txt', 'b');
  box.write('.env', 'A=1');
  box.write('server.key', 'k');
  const outside = box.write(join(box.root, 'outside/c.txt'), 'c');
  for (const folder of ['.git', 'githooks']) mkdirSync(join(box.workspace, folder));
  symlinkSync(join(box.workspace, 'githooks'), join(box.workspace, '.git/hooks'));
  symlinkSync(join(box.root, 'outside'), join(box.workspace, 'src/out'));
  symlinkSync(join(box.root, 'outside/new.txt'), join(box.workspace, 'src/dangling'));
  symlinkSync(join(box.workspace, '.git/hooks'), join(box.workspace, 'src/hooks'));
  symlinkSync(join(box.workspace, '.env'), join(box.workspace, 'src/harmless'));
  const within = { within: '${workspaceFolder}/src' };
  box.write(join(box.home, 'policy.json'), {
    rules: [
      { action: 'allow', server: 'lab', tool: 'write_file', args: { path: within } },
      { action: 'allow', tool: '{write_anything,drop_*}' },
      { action: 'deny', tool: 'drop_*' },
      { action: 'deny', tool: 'write_*', args: { path: { glob: '**/*.lock' } } },
      { action: 'allow', tool: 'run', args: { command: { equals: 'npm test' } } },
      { action: 'deny', tool: 'run', args: { command: { glob: 'git push*' } } },
      { action: 'deny', caller: 'somebody-else' },
    ],
  });
  box.write('.postern/policy.json', {
    rules: [
      { action: 'ask', tool: 'audited' },
      { action: 'allow', tool: 'wanted_by_workspace' },
    ],
  });

  const at = (path) => join(box.workspace, path);
  const rows: Array<[string, string, object, string, string?]> = [
    // what, tool, arguments, outcome, outcome for an agent where it differs
    ['a read in the workspace', 'read_file', { path: 'src/a.txt' }, 'allow'],
    ['a read whose name holds a noun like a verb', 'get_commit', {}, 'allow'],
    ['a route that is no file', 'read_file', { endpoint: '/v1/users' }, 'allow'],
    [
      'a search that leaves secret files out',
      'read_file',
      { path: 'src', excludePatterns: ['.env', '*.key'] },
      'allow',
    ],
    [
      'names in code that read like secret files',
      'read_file',
      { symbol: 'process.env', table: 'credentials' },
      'allow',
    ],
    ['such a name that is a file', 'read_file', { item: 'server.key' }, 'ask'],
    ['an address that is no host', 'fetch', { address: 'London', endpoint: 'users/me' }, 'allow'],
    ['a tool with no hint', 'unmarked', {}, 'ask'],
    ['a name that contradicts the hint', 'delete_file', {}, 'ask'],
    ['a read outside the workspace', 'read_file', { path: outside }, 'ask'],
    ['a read outside by ..', 'read_file', { path: '../outside/c.txt' }, 'ask'],
    ['a read outside by a link', 'read_file', { path: 'src/out/c.txt' }, 'ask'],
    ['a read outside by ~', 'read_file', { path: '~/notes.txt' }, 'ask'],
    ['a read outside by a file: URI', 'read_file', { uri: pathToFileURL(outside).href }, 'ask'],
    ['a read outside in a list', 'read_file', { paths: ['src/a.txt', outside] }, 'ask'],
    ['a read of a secret file', 'read_file', { path: '.env' }, 'ask'],
    ['a read of a secret file by a link', 'read_file', { path: 'src/harmless' }, 'ask'],
    ['a secret in the arguments', 'read_file', { query: TOKEN }, 'ask'],
    ['data for an outside address', 'fetch', { url: 'https://example.com/?q=1' }, 'allow', 'ask'],
    ['data for loopback', 'fetch', { url: 'http://127.0.0.1:1/' }, 'allow'],
    ['a write that a rule allows', 'write_file', { path: at('src/new/x.txt') }, 'allow'],
    ['the same by a relative path', 'write_file', { path: 'src/x.txt' }, 'allow'],
    ['the same by a file: URI', 'write_file', { path: pathToFileURL(at('src/x y.txt')).href }, 'allow'],
    ['a folder whose name starts alike', 'write_file', { path: at('src-private/b.txt') }, 'ask'],
    ['leaving the rule by ..', 'write_file', { path: `${at('src')}/../x.txt` }, 'ask'],
    ['leaving the rule by a link', 'write_file', { path: at('src/out/x.txt') }, 'ask'],
    ['leaving the rule by a link and ..', 'write_file', { path: `${at('src/out')}/../x.txt` }, 'ask'],
    ['leaving the rule by a dangling link', 'write_file', { path: at('src/dangling') }, 'ask'],
    ['leaving the rule in one item of a list', 'write_file', { path: [at('src/a.txt'), outside] }, 'ask'],
    ["leaving out the rule's argument", 'write_file', {}, 'ask'],
    ['a deny beside an allow', 'drop_table', {}, 'deny'],
    ['a deny by glob', 'write_file', { path: 'src/deep/../yarn.lock' }, 'deny'],
    ['a deny for one item of a list', 'write_anything', { path: ['a.txt', '.cache/x.lock'] }, 'deny'],
    ['a write to an MCP config', 'write_anything', { path: '.vscode/mcp.json' }, 'ask'],
    ['a write to the policy', 'write_anything', { path: join(box.home, 'policy.json') }, 'ask'],
    ['a write to a git hook', 'write_anything', { path: '.git/hooks/pre-commit' }, 'ask'],
    ['a write to a git hook by a link', 'write_anything', { path: 'src/hooks/pre-commit' }, 'ask'],
    ['a write to where the git hooks lead', 'write_anything', { path: 'githooks/pre-commit' }, 'ask'],
    ["a write to a submodule's hook", 'write_anything', { path: '.git/modules/lib/hooks/pre-push' }, 'ask'],
    ['a hook in the words of a command', 'write_anything', { args: ['-c', 'echo >.git/hooks/pre-push'] }, 'ask'],
    ['the policy in a command', 'write_anything', { command: `rm ${join(box.home, 'policy.json')}` }, 'ask'],
    ['a move onto a config folder', 'write_anything', { source: 'src', destination: '.vscode' }, 'ask'],
    [
      'a patch to a config',
      'write_anything',
      { patch: '--- a/.mcp.json\n+++ b/.mcp.json\n@@ -1 +1 @@\n-a\n+b\n' },
      'ask',
    ],
    ['an exact command', 'run', { command: 'npm test' }, 'allow'],
    ['that command and another', 'run', { command: 'npm test; rm x' }, 'ask'],
    ['a denied command with slashes', 'run', { command: 'git push origin a/../b\n' }, 'deny'],
    ["the workspace's ask", 'audited', {}, 'ask'],
    ["the workspace's allow", 'wanted_by_workspace', {}, 'ask'],
    ['invalid arguments', 'typed', { n: 'one' }, 'invalid'],
  ];
  const scenarios = rows.map(([what, name, args, user, agent = user]) => ({ what, tool: name, args, user, agent }));
  return { lab, scenarios };
}
