import { PosternError } from '../base/errors.ts';
import { isObject, valueAt } from '../base/json.ts';
import type { SecretStore } from '../base/secretStore.ts';
import { builtInRefusal } from './builtIn.ts';
import { nameFault } from './definition.ts';
import { DIALECTS, POSTERN, SECTION_KEYS } from './dialects.ts';
import { DocumentCache } from './documentCache.ts';
import { editJsonc } from './edit.ts';
import { inputKey } from './inputs.ts';
import { unusedName, withSecretsAsInputs } from './paste/draftInputs.ts';
import { type Draft, toDraft } from './paste/snippet.ts';
import { namesPathIn } from './relativePaths.ts';
import { userFile, workspaceFile } from './sources.ts';
import type { JsonEdit } from './textEdit.ts';
import { looksLikeEntry } from './translate.ts';
import type { ServerDefinition, ServerSource } from './types.ts';
import { mapStrings } from './variables.ts';

/** One of our own files. Other hosts' files are never written. */
export type Target = Pick<ServerSource, 'file' | 'scope'>;

type Listed = Pick<ServerDefinition, 'name' | 'source' | 'inputs' | 'disabledBy'>;

/** Why a new server can't have this name. */
export function newNameFault(name: string, servers: Array<Pick<Listed, 'name' | 'source'>>): string | undefined {
  const holder = servers.find((server) => server.name === name)?.source;
  return nameFault(name) ?? (holder && `There is already a server named "${name}", in ${holder.file}.`);
}

/** The user's own servers start in the home folder, where `.` or `server.js` would not mean what it does in `folders`. */
export function anchored(draft: Draft, { scope }: Target, folders: string[]): Draft {
  const { entry } = draft;
  const folder = scope === 'user' && entry.command && !entry.cwd && folders.find((open) => namesPathIn(open, entry));
  return folder ? { ...draft, entry: { ...entry, cwd: folder.replaceAll('${', '${$}{') } } : draft;
}

/** Writes the servers and their inputs in one edit, and stores the answers that are known. */
export async function addServers(target: Target, drafts: Draft[], secrets: SecretStore): Promise<void> {
  const answers = new Map<string, string | undefined>();
  await editJsonc(target.file, (current) => {
    const ids = new Set(declaredInputs(current).map((input) => valueAt(input, ['id'])));
    refuseOtherLayout(target.file, current);
    return drafts.flatMap(({ name, entry, inputs }): JsonEdit[] => {
      const path = [POSTERN.key, name];
      if (valueAt(current, path) !== undefined) {
        throw new PosternError(
          'usage',
          `${target.file} already has a server named "${name}".`,
          'Give it another name.',
        );
      }
      // An id that the file already has would hand this server the answer that was given for another.
      const renamed = new Map<string, string>();
      const declarations = inputs.map(({ declaration, answer }) => {
        const id = unusedName(declaration.id, (candidate) => ids.has(candidate));
        ids.add(id);
        renamed.set(`\${input:${declaration.id}}`, `\${input:${id}}`);
        answers.set(inputKey({ ...target, path }, id), answer);
        return { path: ['inputs', -1], value: { ...declaration, id } };
      });
      const value = mapStrings(entry, (text) => text.replace(/\$\{input:[^{}]*\}/g, (all) => renamed.get(all) ?? all));
      return [{ path, value }, ...declarations];
    });
  });
  for (const [key, answer] of answers) await (answer === undefined ? secrets.delete(key) : secrets.store(key, answer));
}

/** Removes the entry, and the inputs and stored answers that no other server uses. */
export async function removeServer(
  { name, source, inputs }: Listed,
  secrets: Pick<SecretStore, 'delete'>,
): Promise<void> {
  if (source.scope === 'built-in') throw builtInRefusal(name);
  if (source.host !== POSTERN.id) {
    throw new PosternError(
      'unsupported',
      `${name} comes from ${source.label}, whose file Postern does not change.`,
      `Remove it at ${source.file}:${source.line}, or disable it: add its name to "disabledServers" in your own mcp.json.`,
    );
  }
  let unused: string[] = [];
  await editJsonc(source.file, (current) => {
    requireEntry(source, current);
    const servers = Object.entries(valueAt(current, source.path.slice(0, -1)) as object);
    const others = JSON.stringify(servers.filter(([key]) => key !== source.path.at(-1)));
    unused = inputs
      .map(({ id }) => id)
      .filter((id) => !others.includes(JSON.stringify(`\${input:${id}}`).slice(1, -1)));
    const declarations = declaredInputs(current).flatMap((input, index) =>
      unused.some((id) => id === valueAt(input, ['id'])) ? [['inputs', index]] : [],
    );
    return [source.path, ...declarations.reverse()].map((path) => ({ path, value: undefined }));
  });
  for (const { id, key } of inputs) if (source.scope === 'workspace' || unused.includes(id)) await secrets.delete(key);
}

/** One of ours is switched in its entry. Another host's is switched in the user's own file, by name. */
export async function setDisabled(
  { name, source, disabledBy }: Listed,
  disabled: boolean,
  home: string,
): Promise<void> {
  const own = source.host === POSTERN.id;
  for (const place of disabledBy && !disabled ? [source, disabledBy] : [source]) {
    if (place.host !== POSTERN.id) continue;
    await editJsonc(place.file, (current) => {
      requireEntry(place, current);
      return [{ path: [...place.path, 'disabled'], value: disabled || undefined }];
    });
  }
  const listed = userList(home, 'disabledServers').includes(name);
  if (disabled ? !own : listed) await changeUserList(home, 'disabledServers', new Map([[name, disabled]]));
}

export function userList(home: string, key: 'disabledServers' | 'disabledSources'): unknown[] {
  return [new DocumentCache(SECTION_KEYS).read(userFile(home))?.get([key]) ?? []].flat();
}

/** Puts each name in the list or takes it out, and leaves the other items as they are. */
export function changeUserList(
  home: string,
  key: 'disabledServers' | 'disabledSources',
  wanted: Map<unknown, boolean>,
): Promise<void> {
  return editJsonc(userFile(home), (current) => {
    const list: unknown[] = [valueAt(current, [key]) ?? []].flat();
    const dropped = list.flatMap((item, index) => (wanted.get(item) === false ? [index] : []));
    const added = [...wanted.keys()].filter((item) => wanted.get(item) && !list.includes(item));
    return [
      ...dropped.reverse().map((index) => ({ path: [key, index], value: undefined })),
      ...added.map((value) => ({ path: [key, -1], value })),
    ];
  });
}

/** Copies a server to our file of the same scope. Secrets in another host's entry go to the store, not the copy. */
export async function duplicateServer(
  { source, inputs }: Listed,
  name: string,
  home: string,
  secrets: SecretStore,
): Promise<Target> {
  if (source.scope === 'built-in') throw builtInRefusal(source.path[0]!);
  const document = new DocumentCache(SECTION_KEYS).read(source.file);
  const raw = document?.get(source.path);
  const dialect = DIALECTS.find(({ id }) => id === source.host);
  if (!dialect || !isObject(raw)) throw gone(source);
  const draft = toDraft(name, dialect, raw, document?.get(['inputs']));
  for (const input of draft.inputs) {
    const key = inputs.find(({ id }) => id === input.declaration.id)?.key;
    input.answer = key && (await secrets.get(key));
  }
  const own = dialect === POSTERN;
  const file = own ? source.file : source.scope === 'user' ? userFile(home) : workspaceFile(source.folder);
  const target = { file, scope: source.scope };
  await addServers(target, [own ? draft : withSecretsAsInputs(draft)], secrets);
  return target;
}

function declaredInputs(current: unknown): unknown[] {
  const inputs = valueAt(current, ['inputs']);
  return Array.isArray(inputs) ? inputs : [];
}

// With `--config` the file may be laid out another way, and a new "mcpServers" would hide what it has.
function refuseOtherLayout(file: string, current: unknown): void {
  if (!isObject(current) || POSTERN.key in current) return;
  if (DIALECTS.some(({ key }) => key in current) || Object.values(current).some(looksLikeEntry)) {
    const advice = 'Move them there, or add the server to another file.';
    throw new PosternError('invalid_config', `${file} does not keep its servers under "${POSTERN.key}".`, advice);
  }
}

function requireEntry(source: ServerSource, current: unknown): void {
  if (valueAt(current, source.path) === undefined) throw gone(source);
}

function gone({ file, path }: ServerSource): PosternError {
  return new PosternError(
    'not_found',
    `${file} no longer has a server named "${path.at(-1)}".`,
    'Open the file to see.',
  );
}
