import { existsSync, readFileSync } from 'node:fs';
import { resolve } from 'node:path';
import { parse as parseEnv } from 'dotenv';
import { digestOf } from '../base/digest.ts';
import { statsOf } from '../base/fileStamp.ts';
import { expandTilde } from '../base/home.ts';
import type { Launch } from '../base/launch.ts';
import { decodeText } from '../base/utf8.ts';
import { checkEnvFile } from './envFile.ts';
import { findInput } from './inputs.ts';
import { type Entry, type Report, TRANSPORTS } from './keys.ts';
import { readSandbox } from './sandbox.ts';
import { findSecrets, secretsIn } from './secrets.ts';
import { statReadable, whyUnreadable } from './textFile.ts';
import type { InputDefinition, ServerSource } from './types.ts';
import { expand, mapStrings, type Scope, VariableError } from './variables.ts';

export interface LaunchContext extends Pick<Scope, 'env' | 'userHome' | 'workspaceFolder' | 'folders'> {
  source: ServerSource;
  /** The file's `inputs`, unchecked. */
  inputs: unknown;
  report: Report;
  /** Told of each other file that the entry draws on. */
  onFile(file: string): void;
}

const MAX_SIDE_FILE_BYTES = 1024 * 1024;
const MAX_DOUBTS = 3;
const FOR_A_COMMAND = ['args', 'env', 'envFile', 'cwd'] as const;
const FOR_HTTP = ['headers', 'headersHelper', 'oauth'] as const;
const IDLE_KEYS: Record<Launch['transport'], Array<keyof Entry>> = {
  stdio: [...FOR_HTTP],
  http: [...FOR_A_COMMAND, 'framing'],
  sse: [...FOR_A_COMMAND, 'framing'],
  socket: [...FOR_A_COMMAND, ...FOR_HTTP],
};

/** Turns one checked entry into a launch, and collects what it draws on. */
export class LaunchBuilder {
  readonly inputs = new Map<string, InputDefinition>();
  readonly secrets = new Set<string>();
  private readonly scope: Scope;
  private envFileText: string | undefined;

  constructor(
    private readonly entry: Entry,
    private readonly context: LaunchContext,
  ) {
    const { env, userHome, workspaceFolder, folders, source } = context;
    this.scope = {
      env,
      userHome,
      workspaceFolder,
      folders,
      useInput: (id) => void this.inputs.set(id, findInput(context.inputs, id, source)),
      onEnv: (name, value) => secretsIn(name, value).forEach((secret) => this.secrets.add(secret.value)),
      readFile: (path) => {
        if (source.scope === 'workspace') throw new VariableError('A workspace file may not use ${file:…}.');
        const content = this.read(path).trim();
        this.scope.onEnv('token', content);
        return content;
      },
    };
  }

  build(): Launch | undefined {
    const { command, url, type } = this.entry;
    const declared = TRANSPORTS.get(type);
    const { report } = this.context;
    let launch: Launch | undefined;
    if (!declared && command && url) report.problem('url', 'It has both "command" and "url". Remove one.');
    else if (command && (declared ?? 'stdio') === 'stdio') launch = this.stdio(command);
    else if (url && declared !== 'stdio') launch = this.remote(url, declared);
    else if (declared)
      report.problem('type', `The type "${type}" needs a "${declared === 'stdio' ? 'command' : 'url'}".`);
    else report.problem(undefined, 'It needs a "command" to run or a "url" to connect to.');
    for (const { value } of launch ? findSecrets(launch) : []) this.secrets.add(value);
    if (launch) this.reportIdleKeys(launch.transport);
    return launch;
  }

  /** Values from the user's environment are left out of `env` and `headers`, so that a new token does not ask again. */
  fingerprint(launch: Launch): string {
    const asWritten = <T>(values: T): T => mapStrings(values, (text) => this.expand(undefined, text, 'outside') ?? '');
    if (launch.transport === 'socket') return digestOf(launch);
    const { env = {}, headers = {}, headersHelper } = this.entry;
    if (launch.transport === 'stdio') return digestOf({ ...launch, env: asWritten(env), envFile: this.envFileText });
    const helper = headersHelper && [headersHelper, this.context.source.folder];
    return digestOf({ ...launch, headers: asWritten(headers), helper });
  }

  watch(): string[] {
    const base = this.context.source.folder;
    const globs = [this.entry.watch ?? []].flat().map((glob) => this.path('watch', glob, base));
    return process.platform === 'win32' ? globs.map((glob) => glob.replaceAll('\\', '/')) : globs;
  }

  private reportIdleKeys(transport: Launch['transport']): void {
    for (const key of IDLE_KEYS[transport]) {
      if (Object.keys(this.entry[key] ?? {}).length === 0) continue;
      const advice = key === 'env' && transport !== 'socket' ? ' Put its token in "headers".' : '';
      this.context.report.warning(key, `"${key}" does nothing for a server on ${transport}.${advice}`);
    }
  }

  private stdio(written: string): Launch {
    const { entry, context } = this;
    const command = this.word('command', written.trim()) ?? '';
    const cwd = this.path('cwd', entry.cwd ?? '.', context.source.folder);
    if (isCommandLine(command, cwd)) {
      const advice = 'Keep only the program there, and put each argument in "args".';
      context.report.problem('command', `"command" holds a whole command line. ${advice}`);
    }
    // Bridges such as mcp-remote expand `${NAME}` themselves, from the entry's `env`.
    const own = new Set(Object.keys(entry.env ?? {}));
    const args = (entry.args ?? []).flatMap((arg) => this.word('args', arg, own) ?? []);
    const env = { ...this.envFile(), ...this.values('env', entry.env) };
    const locate = (folder: string): string => this.path('sandbox', folder, context.source.folder);
    const sandbox = entry.sandbox ? { sandbox: readSandbox(entry.sandbox, locate) } : undefined;
    return { transport: 'stdio', command, args, env, cwd, framing: entry.framing ?? 'newline', ...sandbox };
  }

  private remote(written: string, declared: Launch['transport'] | undefined): Launch {
    const { entry } = this;
    const url = this.expand('url', written.trim()) ?? '';
    const socket = declared ? declared === 'socket' : /^(?:tcp|unix):/i.test(url);
    const fault = url.includes('${') ? undefined : urlFault(url, socket);
    if (fault) this.context.report.problem('url', fault);
    if (entry.sandbox) this.context.report.problem('sandbox', 'Only a server with a "command" can be sandboxed.');
    if (socket) return { transport: 'socket', url, framing: entry.framing ?? 'newline' };
    const headers = this.values('headers', entry.headers) as Record<string, string>;
    const oauth = mapStrings(entry.oauth, (text) => this.expand('oauth', text) ?? '');
    return { transport: declared === 'sse' ? 'sse' : 'http', url, headers, ...(oauth && { oauth }) };
  }

  private values(key: string, written: Entry['env'] = {}): Record<string, string | null> {
    const pairs = Object.entries(written).flatMap(([name, item]) => {
      const value = item === null ? null : this.expand(key, String(item));
      return value === undefined ? [] : [[name, value] as const];
    });
    return Object.fromEntries(pairs);
  }

  private envFile(): Record<string, string> {
    const { envFile } = this.entry;
    if (!envFile) return {};
    const path = this.path('envFile', envFile, this.context.source.folder);
    this.envFileText = path.includes('${') ? undefined : this.attempt('envFile', () => this.read(path));
    if (path.includes('${input:')) this.context.report.problem('envFile', '"envFile" may not use an input.');
    // In early releases of Node 22, util.parseEnv garbles the name that follows a line of spaces.
    const values = parseEnv(this.envFileText ?? '');
    const { slips, doubts } = checkEnvFile(this.envFileText ?? '', values);
    const { report } = this.context;
    if (slips[0]) report.problem('envFile', `${path}:${slips[0].line}: ${slips[0].message}`);
    for (const { line, message } of doubts.slice(0, MAX_DOUBTS))
      report.warning('envFile', `${path}:${line}: ${message}`);
    return values;
  }

  private read(path: string): string {
    const file = resolve(this.context.source.folder, expandTilde(path, this.context.userHome));
    this.context.onFile(file);
    try {
      if (statReadable(file, MAX_SIDE_FILE_BYTES)) return decodeText(readFileSync(file));
    } catch (error) {
      throw new VariableError(`${file}: ${whyUnreadable(error)}`);
    }
    throw new VariableError(`The file ${file} does not exist.`);
  }

  private path(key: string, text: string, base: string): string {
    const path = this.word(key, text) ?? '';
    // An input may turn out to be an absolute path.
    return path.startsWith('${input:') ? path : resolve(base, path);
  }

  private word(key: string, text: string, leave?: Set<string>): string | undefined {
    const word = this.expand(key, text, leave);
    return word && expandTilde(word, this.context.userHome);
  }

  /** Text whose variables can't be resolved stays as written, so that the server can still be shown. */
  private expand(key: string | undefined, text: string, leave?: 'outside' | Set<string>): string | undefined {
    if (!text.includes('${')) return text;
    return (this.attempt(key, () => [expand(text, this.scope, leave)]) ?? [text])[0];
  }

  private attempt<T>(key: string | undefined, work: () => T): T | undefined {
    try {
      return work();
    } catch (error) {
      if (!(error instanceof VariableError)) throw error;
      if (key) this.context.report.problem(key, error.message);
      return undefined;
    }
  }
}

export function urlFault(url: string, socket: boolean): string | undefined {
  if (socket) {
    return /^(?:tcp:\/\/[^/]+:\d+\/?|unix:\/\/.+)$/i.test(url)
      ? undefined
      : '"url" must be tcp://HOST:PORT or unix://PATH.';
  }
  if (!/^https?:\/\//i.test(url)) return '"url" must start with https:// or http://.';
  return URL.canParse(url) ? undefined : '"url" is not a valid URL.';
}

/** A path may have spaces too, so what is on disk decides. */
function isCommandLine(command: string, cwd: string): boolean {
  const [first = '', ...rest] = command.split(/\s+/);
  if (rest.length === 0 || command.includes('${') || existsSync(resolve(cwd, command))) return false;
  return (
    !/^[^"']*[\\/]/.test(first) ||
    rest.some((word) => /^-\S/.test(word)) ||
    statsOf(resolve(cwd, first))?.isFile() === true
  );
}
