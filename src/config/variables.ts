import { basename, sep } from 'node:path';
import { isObject } from '../base/json.ts';
import type { VariableSyntax } from './dialects.ts';

/** What the variables of one entry stand for. */
export interface Scope {
  env: NodeJS.ProcessEnv;
  userHome: string;
  /** The entry's own folder, or else the first of the workspace. */
  workspaceFolder: string | undefined;
  folders: string[];
  /** Each of these three may throw a `VariableError`. */
  readFile(path: string): string;
  useInput(id: string): void;
  onEnv(name: string, value: string): void;
}

export class VariableError extends Error {}

const VARIABLE = /\$\{([^{}]*)\}/g;
const ENVIRONMENT = /^(?:env:([^:?]+)|([A-Za-z_]\w*))(?::-(.*)|(\?))?$/s;
const EDITOR_VARIABLE = /^(?:workspace(?:Folder|Root|FolderBasename)|userHome|pathSeparator|\/|\w+:(?!-).*)$/s;

/** Rewrites a host's variables as ours, and protects what that host would leave alone. `${$}` is a plain `$`. */
export function toOwnSyntax(text: string, syntax: VariableSyntax): string {
  if (syntax === 'braces') return text;
  if (syntax === 'shell') return text.replace(/\$([A-Za-z_]\w*)/g, '${env:$1}');
  return text.replace(VARIABLE, (whole, body: string) =>
    syntax === 'editor' && EDITOR_VARIABLE.test(body) ? whole : `\${$}{${body}}`,
  );
}

/**
 * Replaces every variable but inputs, which are filled in at launch. `undefined` where an optional one is not set.
 * `leave` names what stays as written: the user's environment and files (`outside`), or the given bare names.
 */
export function expand(text: string, scope: Scope, leave?: 'outside' | Set<string>): string | undefined {
  let absent = false;
  const expanded = text.replace(VARIABLE, (whole, body: string) => {
    // Unescaped, a literal `${env:X}` would have the fingerprint of the variable.
    if (body === '$') return leave === 'outside' ? whole : '$';
    const known = builtIn(body, scope);
    if (known !== undefined) return known;
    const [, prefixed, bare, fallback, optional] = ENVIRONMENT.exec(body) ?? [];
    const name = prefixed ?? bare;
    if (name !== undefined) {
      if (leave === 'outside') return whole;
      const value = Object.hasOwn(scope.env, name) ? scope.env[name] : undefined;
      if (value) scope.onEnv(name, value);
      if (value || fallback !== undefined) return value || fallback || '';
      if (value !== undefined) return value;
      if (bare && leave?.has(bare)) return whole;
      if (!optional) throw new VariableError(`The environment variable ${name} is not set.`);
      absent = true;
      return '';
    }
    const [, kind, argument = ''] = /^(\w+):(.*)$/s.exec(body) ?? [];
    if (kind === 'file') return leave === 'outside' ? whole : scope.readFile(argument);
    if (kind === 'input') scope.useInput(argument);
    else if (kind) throw new VariableError(`Variables of the form \${${kind}:…} are not supported.`);
    return whole;
  });
  return absent ? undefined : expanded;
}

function builtIn(body: string, { userHome, workspaceFolder, folders }: Scope): string | undefined {
  if (body === 'userHome') return userHome;
  if (body === '/' || body === 'pathSeparator') return sep;
  const [matched, onlyName, named] = /^workspace(?:Root|Folder(Basename)?)(?::(.+))?$/.exec(body) ?? [];
  if (!matched) return undefined;
  const folder = named ? folders.find((candidate) => basename(candidate) === named) : workspaceFolder;
  if (!folder) throw new VariableError(`\${${body}} has no value, because no such folder is open.`);
  return onlyName ? basename(folder) : folder;
}

/** A copy of a JSON value with each string changed. `key` is the string's own, where it is in an object. */
export function mapStrings<T>(value: T, change: (text: string, key?: string) => string, key?: string): T {
  if (typeof value === 'string') return change(value, key) as T;
  if (Array.isArray(value)) return value.map((item: unknown) => mapStrings(item, change)) as T;
  if (!isObject(value)) return value;
  return Object.fromEntries(Object.entries(value).map(([name, item]) => [name, mapStrings(item, change, name)])) as T;
}
