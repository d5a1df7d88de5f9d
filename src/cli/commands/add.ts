import { existsSync } from 'node:fs';
import { basename, isAbsolute } from 'node:path';
import { PosternError } from '../../base/errors.ts';
import { typedPath } from '../../base/home.ts';
import type { JsonObject } from '../../base/json.ts';
import { fileSecretStore } from '../../base/secretStore.ts';
import { shellWord } from '../../base/text.ts';
import { NotUtf8 } from '../../base/utf8.ts';
import { addServers, anchored, newNameFault, type Target } from '../../config/changes.ts';
import { POSTERN } from '../../config/dialects.ts';
import { isToml } from '../../config/document.ts';
import { loadConfig } from '../../config/load.ts';
import { isHostsCommand, pairOf } from '../../config/paste/commandLine.ts';
import { withPlaceholdersAsInputs, withSecretsAsInputs } from '../../config/paste/draftInputs.ts';
import { type Draft, isRunner, parseSnippet } from '../../config/paste/snippet.ts';
import { findPlaces } from '../../config/places.ts';
import { DOTTED_PATH } from '../../config/relativePaths.ts';
import { dialectOfPath, userFile, workspaceFile } from '../../config/sources.ts';
import { whyUnreadable } from '../../config/textFile.ts';
import type { Command, CommandContext } from '../command.ts';
import { readAtFile } from '../fileOption.ts';

export const command: Command = {
  options: {
    name: { type: 'string' },
    workspace: { type: 'boolean' },
    env: { type: 'string', multiple: true },
    header: { type: 'string', multiple: true },
    'keep-secrets': { type: 'boolean' },
  },
  positionals: [1, Infinity],
  async run(context) {
    const { home, values } = context;
    const target = targetOf(context);
    const configFile = target.scope === 'explicit' ? target.file : undefined;
    const options = { home, folders: [process.cwd()], env: process.env, configFile };
    const drafts = (await draftsOf(context))
      .map((draft) => anchored(draft, target, [process.cwd()]))
      .map(withPlaceholdersAsInputs)
      .map((draft) => (values['keep-secrets'] ? draft : withSecretsAsInputs(draft)));
    const { servers } = loadConfig(options);
    const fault = drafts.map(({ name }) => newNameFault(name, servers)).find(Boolean);
    if (fault) throw new PosternError('usage', fault, 'Give it another with --name NAME.');

    await addServers(target, drafts, fileSecretStore(home));
    const loaded = loadConfig(options).servers;
    const added = drafts.map(({ name, inputs }) => {
      const ids = (known: boolean): string[] =>
        inputs.filter(({ answer }) => (answer !== undefined) === known).map(({ declaration }) => declaration.id);
      const server = loaded.find((candidate) => candidate.name === name);
      const problems = server?.problems.map(({ message }) => message) ?? [];
      return { name, source: target.file, line: server?.source.line, stored: ids(true), asks: ids(false), problems };
    });
    const lines = added.flatMap(({ name, stored, asks, problems }) => [
      `Added ${name} to ${target.file}.`,
      ...stored.map((id) => `  The secret ${id} is in the secret store, and not in that file.`),
      ...asks.map((id) => `  Its first start asks for ${id}.`),
      ...problems.map((problem) => `  problem: ${problem}`),
      ...(configFile ? [] : [`  Next: postern trust ${shellWord(name)}`]),
    ]);
    context.print(added, () => lines.join('\n'));
  },
};

function targetOf({ values, home }: CommandContext): Target {
  if (typeof values.config !== 'string') {
    return values.workspace
      ? { file: workspaceFile(process.cwd()), scope: 'workspace' }
      : { file: userFile(home), scope: 'user' };
  }
  const file = typedPath(values.config);
  const dialect = dialectOfPath(file, findPlaces({ home, env: process.env })) ?? POSTERN;
  if (dialect === POSTERN && !isToml(file)) return { file, scope: 'explicit' };
  throw new PosternError(
    'unsupported',
    `${file} is another host's, and Postern does not change it.`,
    'Leave out --config.',
  );
}

async function draftsOf({ positionals, values, signal }: CommandContext): Promise<Draft[]> {
  const [first = ''] = positionals;
  const afterDashes = process.argv.includes('--') ? process.argv.length - process.argv.indexOf('--') - 1 : 0;
  const nameFirst = values.name === undefined && startsWithName(positionals, afterDashes);
  const wanted = nameFirst ? first : values.name;
  const words = positionals.slice(Number(nameFirst));
  const pairs = (option: string, separator: '=' | ':'): JsonObject | undefined =>
    values[option]
      ? Object.assign({}, ...[values[option]].flat().map((pair) => pairOf(String(pair), separator)))
      : undefined;
  const [env, headers] = [pairs('env', '='), pairs('header', ':')];
  const snippet = words.length === 1 && afterDashes === 0 ? await textOf(words[0] ?? '', signal) : words;
  const drafts = parseSnippet(snippet, { ...(env && { env }), ...(headers && { headers }) });
  if (typeof wanted !== 'string') return drafts;
  const chosen = drafts.length === 1 ? drafts : drafts.filter(({ name }) => name === wanted);
  if (chosen.length === 1) return chosen.map((draft) => ({ ...draft, name: wanted }));
  throw new PosternError('usage', `The snippet has ${drafts.length} servers.`, 'Name one of them, or none to add all.');
}

/** One word before `--` is the name. Otherwise the first of several is, unless a command line could start with it. */
function startsWithName(words: string[], afterDashes: number): boolean {
  const [first = '', second] = words;
  if (second === undefined || words.length === afterDashes || first.includes('=')) return false;
  if (words.length === afterDashes + 1 && !second.startsWith('-')) return true;
  const isPath = DOTTED_PATH.test(first) || isAbsolute(first) || (basename(first) !== first && existsSync(first));
  return !isPath && !isRunner(first) && first !== 'env' && !isHostsCommand(words);
}

/** The snippet itself, `@FILE`, or `@-` for standard input. */
async function textOf(argument: string, signal: AbortSignal): Promise<string> {
  if (!argument.startsWith('@')) return argument;
  const file = argument.slice(1);
  try {
    return await readAtFile(file, signal);
  } catch (error) {
    if (error instanceof PosternError) throw error;
    const next = error instanceof NotUtf8 ? 'Then try again.' : 'For an npm package, write "npx -y PACKAGE".';
    throw new PosternError('usage', `${file}: ${whyUnreadable(error)}`, next);
  }
}
