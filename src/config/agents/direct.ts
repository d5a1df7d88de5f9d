import { isObject, type JsonObject } from '../../base/json.ts';
import type { Target } from '../changes.ts';
import { COMMON_KEYS, type Dialect } from '../dialects.ts';
import type { Entry } from '../keys.ts';
import { withSecretsAsInputs } from '../paste/draftInputs.ts';
import { type Draft, toDraft } from '../paste/snippet.ts';
import { DOTTED_PATH } from '../relativePaths.ts';
import { findSecrets } from '../secrets.ts';
import { userFile, workspaceFile } from '../sources.ts';
import type { ConfigOptions, ServerDefinition, ServerSource } from '../types.ts';
import { AgentFile } from './file.ts';
import type { Agent } from './known.ts';

export type Listed = Omit<ServerDefinition, 'secrets'>;

/** A server that an agent starts or contacts itself, so that its calls bypass the gate. */
export interface DirectServer {
  /** Its name in Postern, which rules know it by. It keeps that name. */
  name: string;
  /** The agent's entry for it. */
  place: ServerSource;
  raw: JsonObject;
  /** Why it can't be moved without a loss. */
  obstacle?: string;
  /** What else a move changes, so that the user must choose it. */
  caution?: string;
  /** Absent where Postern also has it from another file. With `relocated`, it will run in another folder. */
  copy?: { target: Target; draft: Draft; relocated: boolean };
}

/** Approvals, which Postern's own replace, and Zed's label for a server that the user wrote. */
const LEFT_BEHIND = ['autoApprove', 'alwaysAllow', 'trust', 'source'];

export async function directServers(agent: Agent, servers: Listed[], options: ConfigOptions): Promise<DirectServer[]> {
  const entries = servers.flatMap((server) =>
    [server.source, ...server.alsoIn]
      .filter((place) => place.host === agent.dialect.id && !(server.disabled && place === server.source))
      .map((place) => ({ server, place })),
  );
  const paths = entries.map(({ place }) => place.path);
  const files = new Map<string, Promise<AgentFile>>();
  const found = entries.map(async ({ server, place }): Promise<DirectServer[]> => {
    const direct = { name: server.name, place, raw: {} };
    try {
      if (!files.has(place.file)) files.set(place.file, AgentFile.read(place.file, paths));
      const raw = (await files.get(place.file)!).get(place.path);
      return isObject(raw) ? [{ ...direct, raw, ...judge(agent, server, place, raw, options) }] : [];
    } catch (error) {
      return [{ ...direct, obstacle: (error as Error).message }];
    }
  });
  return (await Promise.all(found)).flat();
}

/** The variables of the user's environment that an entry reads. */
export function variablesIn(entry: Entry): string[] {
  return Array.from(JSON.stringify(entry).matchAll(/\$\{env:(\w+)\??\}/g), ([, name]) => name!);
}

function judge(
  agent: Agent,
  server: Listed,
  place: ServerSource,
  raw: JsonObject,
  { home, env }: ConfigOptions,
): Pick<DirectServer, 'obstacle' | 'caution' | 'copy'> {
  if (server.problems[0]) return { obstacle: server.problems[0].message };
  const [unknown] = unknownKeys(agent.dialect, raw);
  if (unknown) return { obstacle: `Postern has no setting like its "${unknown}".` };
  const { entry, inputs } = toDraft(server.name, agent.dialect, raw);
  const unset = variablesIn(entry).find((name) => env[name] === undefined);
  if (unset) return { obstacle: `It reads ${unset}, which is not set in the editor's environment.` };

  const shared = place.scope === 'workspace' && place.path[0] !== 'projects';
  const hasKey = entry.headers ?? entry.headersHelper ?? findSecrets(entry)[0];
  const signIn = entry.url && !hasKey ? 'If you signed in to it, you must do so again in Postern.' : undefined;
  const caution = shared ? 'Others who use this file will need Postern to reach it.' : signIn;
  if (place !== server.source) {
    const elsewhere = `Postern has it from ${server.source.label}`;
    if (server.disabledBy) return { obstacle: `It is disabled in ${server.disabledBy.file}.` };
    if (server.disabled) return { obstacle: `${elsewhere}, where it is disabled.` };
    const own = entry.enabledTools ?? entry.disabledTools ?? (entry.timeoutMs ?? 0) > server.timeoutMs;
    return own ? { obstacle: `${elsewhere}, without this entry's tool filter or time-out.` } : { caution };
  }

  const { only, except } = server.usersToolFilter ?? server.toolFilter;
  Object.assign(entry, only && { enabledTools: only }, except && { disabledTools: except });
  const copy = (target: Target, cwd?: string, relocated = false): DirectServer['copy'] => {
    const draft = { name: server.name, inputs, entry: cwd && entry.command ? { ...entry, cwd } : entry };
    return { target, draft: withSecretsAsInputs(draft), relocated };
  };
  if (shared) return { caution, copy: copy({ file: workspaceFile(place.folder), scope: 'workspace' }) };
  const own: Target = { file: userFile(home), scope: 'user' };
  if (place.scope === 'workspace') {
    // It is private to the user, so it must not land in a file of the project, which may be committed.
    if (entry.headersHelper ?? entry.cwd) return { obstacle: 'It depends on the folder that its entry is for.' };
    const folder = place.folder.replaceAll('${', '${$}{');
    return { caution: 'It will be offered in every workspace.', copy: copy(own, folder) };
  }
  // The user's own servers start in the home folder, where `.` would mean far more than it did.
  const words = [entry.command, ...(entry.args ?? []), ...Object.values(entry.env ?? {})];
  const relative = agent.startsInProject && !entry.cwd && words.some((word) => DOTTED_PATH.test(String(word)));
  return { caution, copy: relative ? copy(own, '${workspaceFolder}', true) : copy(own) };
}

function unknownKeys(dialect: Dialect, raw: JsonObject): string[] {
  const known = [...COMMON_KEYS, ...Object.keys(dialect.keys), ...LEFT_BEHIND];
  return Object.entries(raw)
    .flatMap(([key, value]) =>
      isObject(value) && !known.includes(key) ? Object.keys(value).map((inner) => `${key}.${inner}`) : [key],
    )
    .filter((key) => !known.includes(key));
}
