import { resolve } from 'node:path';
import { digestOf } from '../base/digest.ts';
import { messageOf } from '../base/errors.ts';
import { isObject } from '../base/json.ts';
import { oneLine } from '../base/text.ts';
import { builtInServer } from './builtIn.ts';
import { isGatewayLaunch, readDefinition } from './definition.ts';
import { DIALECTS, POSTERN, SECTION_KEYS } from './dialects.ts';
import type { ConfigDocument } from './document.ts';
import { DocumentCache } from './documentCache.ts';
import { type Names, readNames } from './nameLists.ts';
import { assignNames, mergeCopies } from './names.ts';
import { findPlaces, type Places } from './places.ts';
import { dialectOfPath, listSources, type Source, userFile } from './sources.ts';
import { looksLikeEntry, recognize } from './translate.ts';
import type { ConfigOptions, ConfigProblem, LoadedConfig, ServerDefinition } from './types.ts';

const MAX_SERVERS_PER_FILE = 2000;
const MAX_SYNTAX_ERRORS = 3;
const SHARED_KEYS = [POSTERN.key, 'inputs'];
const USER_KEYS = ['disabledServers', 'disabledSources', 'workspace'];

let cache: DocumentCache | undefined;

/** Reads every source. It never throws: what is wrong is in `problems`, and hides nothing else. */
export function loadConfig(options: ConfigOptions): LoadedConfig {
  return new Load(options).run();
}

class Load {
  private readonly places: Places;
  private readonly documents = new Map<string, ConfigDocument | undefined>();
  private readonly sideFiles = new Set<string>();
  private readonly problems: ConfigProblem[] = [];
  private readonly waits: Array<Promise<void>> = [];

  constructor(private readonly options: ConfigOptions) {
    this.places = findPlaces(options);
  }

  run(): LoadedConfig {
    const { configFile } = this.options;
    const servers = configFile === undefined ? this.fromEverywhere() : this.fromOneFile(configFile);
    // Watching eases pinning, so it needs trust. Copies are merged before this, since they still run the same thing.
    for (const server of servers) {
      if (server.watch.length > 0) server.fingerprint = digestOf([server.fingerprint, server.watch]);
    }
    const told = new Set(servers.flatMap(({ problems }) => problems.map(({ file, line }) => `${line}:${file}`)));
    const syntax = [...this.documents].flatMap(([file, document]) =>
      (document?.errors ?? [])
        .slice(0, MAX_SYNTAX_ERRORS)
        .filter(({ line }) => !told.has(`${line}:${file}`))
        .map((error) => ({ file, ...error })),
    );
    return {
      servers,
      problems: [...syntax, ...this.problems],
      files: [...new Set([...this.documents.keys(), ...this.sideFiles])],
      ...(this.waits.length > 0 && { pending: Promise.all(this.waits).then(() => undefined) }),
    };
  }

  private fromEverywhere(): ServerDefinition[] {
    const { home, folders, disabledSources = [] } = this.options;
    const offSources = this.userList('disabledSources');
    const offServers = this.userList('disabledServers');
    const sources = listSources(this.places, folders, [...disabledSources, ...offSources.names]);
    const found = mergeCopies(sources.flatMap((source) => this.read(source)));
    const userFiles = new Set(sources.filter(({ scope }) => scope === 'user').map(({ file }) => file));
    const builtIn = builtInServer(this.options, this.places.user, this.open(userFile(home)));
    const servers = assignNames([
      found.filter(({ source }) => source.scope === 'user'),
      builtIn ? [builtIn] : [],
      found.filter(({ source }) => source.scope !== 'user' && userFiles.has(source.file)),
      found.filter(({ source }) => !userFiles.has(source.file)),
    ]);
    for (const server of servers) {
      switchOff(server, offServers);
      const foreign = server !== builtIn && server.source.host !== POSTERN.id;
      if (foreign && offSources.fault) server.problems.push(offSources.fault);
    }
    for (const id of offSources.names) {
      if (DIALECTS.some((dialect) => dialect !== POSTERN && dialect.id === id)) continue;
      const known = DIALECTS.slice(1).map((dialect) => dialect.id);
      this.report(userFile(home), ['disabledSources'], `"${oneLine(id, 40)}" is not one of ${known.join(', ')}.`);
    }
    return servers.sort((a, b) => Number(b === builtIn) - Number(a === builtIn));
  }

  private fromOneFile(named: string): ServerDefinition[] {
    const folder = this.options.folders[0] ?? process.cwd();
    const file = resolve(folder, named);
    const document = this.open(file);
    if (!document) {
      if (this.waits.length === 0) this.report(file, [], 'The file does not exist.');
      return [];
    }
    const known = dialectOfPath(file, this.places);
    const { dialect, path } =
      known && document.get([known.key]) ? { dialect: known, path: [known.key] } : recognize(document);
    const root = document.get([]);
    if (path.length === 0 && !(isObject(root) && Object.values(root).some(looksLikeEntry))) {
      if (document.errors.length === 0) this.report(file, [], 'The file has no "mcpServers".');
      return [];
    }
    const paths = [path, ...(dialect.projectPaths?.(folder) ?? []).map((project) => [...project, dialect.key])];
    const found = paths.flatMap((at) => this.read({ dialect, file, scope: 'explicit', folder, path: at }));
    return assignNames([mergeCopies(found)]);
  }

  private read(listed: Source): ServerDefinition[] {
    const { dialect, file } = listed;
    const document = this.open(file);
    if (!document) return [];
    try {
      const source = this.locate(listed, document);
      const { env, folders } = this.options;
      const onFile = (path: string): void => void this.sideFiles.add(path);
      const surroundings = { env, folders, userHome: this.places.user, onFile };
      const names = this.namesIn(source, document);
      const folder = source.scope === 'user' ? folders[0] : source.folder;
      const lists = names.length > 0 ? (dialect.nameLists?.(this.places, file, folder) ?? []) : [];
      const servers = names
        .map((name) => readDefinition(source, document, name, surroundings))
        .filter(({ launch }) => dialect === POSTERN || !isGatewayLaunch(launch));
      for (const list of lists) {
        const listedNames = readNames(list, this.open(list.file));
        for (const server of servers) switchOff(server, listedNames, list.only);
      }
      return servers;
    } catch (error) {
      this.report(file, [], `The file can't be read: ${messageOf(error)}.`);
      return [];
    }
  }

  /** Finds the servers of a file that lacks its wrapper, or says why the file gives none. */
  private locate(source: Source, document: ConfigDocument): Source {
    const { dialect, file, path } = source;
    const root = document.get([]);
    if (path.length !== 1 || root === undefined || document.errors.length > 0) return source;
    if (!isObject(root)) this.report(file, [], `The file must hold an object with "${dialect.key}".`);
    else if (file.endsWith('mcp.json')) {
      const stray = Object.keys(root).filter((key) => {
        const value = root[key];
        const holdsEntries = looksLikeEntry(value) || (isObject(value) && Object.values(value).some(looksLikeEntry));
        return key !== dialect.key && (holdsEntries || key === 'command' || key === 'url');
      });
      if (dialect.bare && !(dialect.key in root) && stray.some((key) => looksLikeEntry(root[key]))) {
        return { ...source, path: [] };
      }
      for (const key of stray) {
        const advice = `In this file, each server goes under "${dialect.key}", by name.`;
        this.report(file, [key], `"${oneLine(key, 40)}" is not read. ${advice}`);
      }
      if (dialect === POSTERN && source.scope !== 'explicit') {
        for (const key of Object.keys(root)) {
          const why = !stray.includes(key) && whyIdle(key, source.scope === 'user');
          if (why) this.report(file, [key], `"${oneLine(key, 40)}" is not read. ${why}`);
        }
      }
    }
    return source;
  }

  private namesIn({ dialect, file, path }: Source, document: ConfigDocument): string[] {
    const servers = document.get(path) ?? {};
    if (!isObject(servers)) {
      this.report(file, path, `"${path.at(-1)}" must be an object that has each server under its name.`);
      return [];
    }
    for (const key of document.repeatedKeys(path.slice(0, -1)).filter((repeated) => repeated === path.at(-1))) {
      this.report(file, path, `"${key}" is here twice, and only the last is read. Join the two.`);
    }
    for (const name of new Set(document.repeatedKeys(path))) {
      this.report(file, [...path, name], `Two servers are named "${oneLine(name, 40)}", and only the last is read.`);
    }
    // Zed also lists the servers that its own extensions provide, which nothing else can start.
    const names = Object.keys(servers).filter(
      (name) => (dialect.id !== 'zed' && path.length > 0) || looksLikeEntry(servers[name]),
    );
    if (names.length > MAX_SERVERS_PER_FILE) {
      this.report(file, path, `Only the first ${MAX_SERVERS_PER_FILE} servers of a file are read.`);
    }
    return names.slice(0, MAX_SERVERS_PER_FILE);
  }

  /** A list that counts only in the user's own file. */
  private userList(key: string): Names {
    const file = userFile(this.options.home);
    return readNames({ file, path: [key] }, this.open(file));
  }

  private open(file: string): ConfigDocument | undefined {
    if (!this.documents.has(file)) {
      const defer = this.options.background ? (done: Promise<void>) => void this.waits.push(done) : undefined;
      this.documents.set(file, (cache ??= new DocumentCache(SECTION_KEYS)).read(file, defer));
    }
    return this.documents.get(file);
  }

  private report(file: string, path: string[], message: string): void {
    if (this.problems.some((known) => known.file === file && known.message === message)) return;
    this.problems.push({ file, line: this.documents.get(file)?.lineOf(path) ?? 1, message });
  }
}

function switchOff(server: ServerDefinition, { names, fault }: Names, only = false): void {
  if (fault) server.problems.push(fault);
  server.disabled ||= names.length > 0 && names.includes(server.name) !== only;
}

/** Why a key at the top of one of our own files does nothing. `$schema` and `_comment` are not meant to. */
function whyIdle(key: string, isUsers: boolean): string | undefined {
  const known = isUsers ? [...SHARED_KEYS, ...USER_KEYS] : SHARED_KEYS;
  if (known.includes(key) || !/^[a-z]/i.test(key)) return undefined;
  if (USER_KEYS.includes(key)) return "It counts only in your own mcp.json, in Postern's state folder.";
  return key === 'rules' ? 'Rules go in policy.json.' : `The keys of this file are ${known.join(', ')}.`;
}
