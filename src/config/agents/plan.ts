import { sha256 } from '../../base/digest.ts';
import { PosternError } from '../../base/errors.ts';
import { isObject, type JsonObject } from '../../base/json.ts';
import type { Launch } from '../../base/launch.ts';
import { fileSecretStore, type SecretStore } from '../../base/secretStore.ts';
import { addServers, removeServer } from '../changes.ts';
import { isGatewayLaunch } from '../definition.ts';
import { POSTERN } from '../dialects.ts';
import { editFile } from '../edit.ts';
import { loadConfig } from '../load.ts';
import { translate } from '../translate.ts';
import type { ConfigOptions } from '../types.ts';
import { variablesIn, type DirectServer, type Listed } from './direct.ts';
import { AgentFile, contentOf, type EntryEdit, type FileChange, sameJson } from './file.ts';
import type { Agent } from './known.ts';
import { readUndo, saveUndo, type AgentUndo, type Moved } from './undo.ts';

const ENTRY_NAME = 'postern';
const MAX_KEPT_TEXT = 64 * 1024;

/** Edits to an agent's files, for the user to see. Nothing is written before `apply`. */
export interface AgentPlan {
  changes: FileChange[];
  /** The values that a diff may show. */
  shown: string[];
  /** The servers that Postern will read from another file. */
  moves: Array<{ name: string; from: string; to: string }>;
  /** Fails, and changes nothing, if a file is no longer as the plan found it. */
  apply(): Promise<void>;
}

/**
 * Adds the gateway to the agent's file, and moves these of its servers to ours. Their secrets, which were in a plain
 * file, go to our user-only one: an editor with no keyring forgets its own store, and a headless gateway can't read it.
 */
export async function planConnect(
  agent: Agent,
  launch: { command: string; args: string[] },
  moves: DirectServer[],
  options: ConfigOptions,
): Promise<AgentPlan> {
  const { dialect, file, settings, passEnv } = agent;
  if (dialect.variables !== 'none' && (dialect.variables === 'shell' ? /\$[{\w]/ : /\$\{/).test(launch.command)) {
    const cause = `${dialect.label} would take the $ in ${launch.command} for a variable.`;
    throw new PosternError('unsupported', cause, 'Set POSTERN_HOME to a path without one.');
  }
  const paths = [[dialect.key], ...moves.map(({ place }) => place.path)];
  const main = await AgentFile.read(file, paths);
  const [name, present] = gatewayEntries(agent, main)[0] ?? [ENTRY_NAME];
  if (!present && main.get([dialect.key, name]) !== undefined) {
    throw new PosternError('usage', `${file} has another server named "${name}".`, 'Rename it, then try again.');
  }
  const entry: JsonObject = present?.command === launch.command ? { ...present } : { ...launch, ...settings };
  // With no window open, the gateway starts the moved servers itself.
  const variables = moves.flatMap(({ copy }) => (copy ? variablesIn(copy.draft.entry) : []));
  if (passEnv && variables.length > 0) entry[passEnv] = [...new Set([entry[passEnv] ?? [], variables].flat())];

  const edits = new Map<string, EntryEdit[]>([[file, []]]);
  for (const { place } of moves) {
    edits.set(place.file, [...(edits.get(place.file) ?? []), { path: place.path, value: undefined }]);
  }
  if (!sameJson(entry, present)) edits.get(file)!.push({ path: [dialect.key, name], value: entry });
  const changes: FileChange[] = [];
  for (const [path, list] of edits) {
    const current = path === file ? main : await AgentFile.read(path, paths);
    const stale = moves.some(({ place, raw }) => place.file === path && !sameJson(current.get(place.path), raw));
    if (stale) throw changedMeanwhile(path);
    if (list.length > 0) changes.push(current.change(list));
  }

  return {
    changes,
    shown: Object.values({ ...launch, ...settings, variables })
      .flat()
      .map(String),
    moves: moves.flatMap(({ name: server, place, copy }) =>
      copy ? [{ name: server, from: place.file, to: copy.target.file }] : [],
    ),
    async apply() {
      await requireUnchanged(changes);
      const secrets = fileSecretStore(options.home);
      const earlier = await readUndo(secrets, dialect.id);
      const moved: Moved[] = [];
      // A server is in our file before it leaves the agent's, so that no failure can leave it in neither.
      try {
        for (const move of moves) await copyOver(move, moved, secrets);
        const texts = textsToKeep(earlier, changes, present ? file : undefined);
        await saveUndo(secrets, dialect.id, { moved: [...earlier.moved, ...moved], texts });
        await write(changes);
      } catch (error) {
        const stillThere: Moved[] = [];
        for (const move of moved) if ((await entryIn(move.file, move.path)) !== undefined) stillThere.push(move);
        await removeCopies(stillThere, options);
        if (stillThere.length === moved.length) await saveUndo(secrets, dialect.id, earlier);
        throw error;
      }
    },
  };
}

/** Takes the gateway out and puts the moved servers back: byte for byte, where a file has not changed since. */
export async function planDisconnect(agent: Agent, options: ConfigOptions): Promise<AgentPlan> {
  const { dialect } = agent;
  const secrets = fileSecretStore(options.home);
  const { moved, texts } = await readUndo(secrets, dialect.id);
  const paths = [[dialect.key], ...moved.map(({ path }) => path)];
  const files = new Set([agent.file, ...moved.map(({ file }) => file)]);
  const read = await Promise.all([...files].map((file) => AgentFile.read(file, paths)));
  const restored: Moved[] = [];
  const changes = read.flatMap((current): FileChange[] => {
    const { file } = current;
    const latest = new Map(moved.filter((move) => move.file === file).map((move) => [move.path.join('\0'), move]));
    const back = [...latest.values()].filter(({ path }) => current.get(path) === undefined);
    restored.push(...back);
    const kept = texts[file];
    if (kept && kept.afterHash === sha256(current.text)) return [{ file, before: current.text, after: kept.before }];
    const gateways = file === agent.file ? gatewayEntries(agent, current) : [];
    const edits = [
      ...gateways.map(([name]) => ({ path: [dialect.key, name], value: undefined })),
      ...back.map(({ path, raw }) => ({ path, value: raw })),
    ];
    return edits.length > 0 ? [current.change(edits)] : [];
  });
  return {
    changes,
    shown: [],
    moves: restored.flatMap(({ file, copy }) => (copy ? [{ name: copy.name, from: copy.file, to: file }] : [])),
    async apply() {
      await write(changes);
      await removeCopies(restored, options);
      await saveUndo(secrets, dialect.id, undefined);
    },
  };
}

function gatewayEntries({ dialect }: Agent, file: AgentFile): Array<[string, JsonObject]> {
  return Object.entries(file.section([dialect.key])).filter((named): named is [string, JsonObject] => {
    const { command, args } = isObject(named[1]) ? translate(dialect, named[1]).entry : ({} as JsonObject);
    return isGatewayLaunch({ transport: 'stdio', command: String(command), args: [args ?? []].flat() } as Launch);
  });
}

async function copyOver({ name, place, raw, copy }: DirectServer, moved: Moved[], secrets: SecretStore): Promise<void> {
  const move: Moved = { file: place.file, path: place.path, raw };
  if (copy) {
    await addServers(copy.target, [copy.draft], secrets);
    const { file } = copy.target;
    move.copy = { file, name, folder: place.folder, entry: await entryIn(file, [POSTERN.key, name]) };
  }
  moved.push(move);
}

/** A copy that the user has edited since is theirs, and stays. */
async function removeCopies(moved: Moved[], options: ConfigOptions): Promise<void> {
  for (const { copy } of moved) {
    if (!copy || !sameJson(await entryIn(copy.file, [POSTERN.key, copy.name]), copy.entry)) continue;
    const isCopy = ({ source }: Listed): boolean => source.file === copy.file && source.path.at(-1) === copy.name;
    const server = loadConfig({ ...options, folders: [copy.folder], background: false }).servers.find(isCopy);
    if (server) await removeServer(server, fileSecretStore(options.home));
  }
}

/** Each file's text from before the first edit, while only we have changed it. `connected` had a gateway already. */
function textsToKeep({ texts }: AgentUndo, changes: FileChange[], connected?: string): AgentUndo['texts'] {
  const next = { ...texts };
  for (const { file, before, after } of changes) {
    const earlier = texts[file];
    const untouched = !earlier && file !== connected ? before : undefined;
    const first = earlier && earlier.afterHash === sha256(before) ? earlier.before : untouched;
    // An empty text is no valid JSON for the agent, and the secret store is no place for a large one.
    if (first && first.length <= MAX_KEPT_TEXT) next[file] = { before: first, afterHash: sha256(after) };
  }
  return next;
}

async function entryIn(file: string, path: string[]): Promise<unknown> {
  return (await AgentFile.read(file, [path])).get(path);
}

async function requireUnchanged(changes: FileChange[]): Promise<void> {
  for (const { file, before } of changes) if ((await contentOf(file)).text !== before) throw changedMeanwhile(file);
}

async function write(changes: FileChange[]): Promise<void> {
  await requireUnchanged(changes);
  for (const { file, before, after } of changes) {
    await editFile(file, (text) => {
      if (text !== before) throw changedMeanwhile(file);
      return after;
    });
  }
}

function changedMeanwhile(file: string): PosternError {
  const advice = 'Try again. A running agent may rewrite its own file, so quit it first.';
  return new PosternError(
    'invalid_config',
    `${file} changed while you were reviewing it, so it was left alone.`,
    advice,
  );
}
