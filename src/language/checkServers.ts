import { homedir } from 'node:os';
import { dirname } from 'node:path';
import { LRUCache } from 'lru-cache';
import type { Diagnostic } from 'vscode-languageserver/node';
import { PosternError } from '../base/errors.ts';
import { valueAt } from '../base/json.ts';
import { findCommand } from '../base/process/command.ts';
import { baseEnvironment } from '../base/process/environment.ts';
import { readDefinition } from '../config/definition.ts';
import { POSTERN } from '../config/dialects.ts';
import { jsoncDocument } from '../config/document.ts';
import type { ServerDefinition } from '../config/types.ts';
import type { Knowledge } from './knowledge.ts';
import type { EntryTarget } from './protocol.ts';
import { secretsAsInputs } from './secretMove.ts';
import { diagnostic, ERROR, type Source, WARNING } from './source.ts';

/** Each miss runs the login shell. */
const MAX_MISSING_COMMANDS = 10;
const REMEMBER_LOOKUP_MS = 10_000;

let lookups: LRUCache<string, Promise<string | undefined>> | undefined;

export function checkSecrets(source: Source): Diagnostic[] {
  const declared = valueAt(source.parsed.value, ['inputs']);
  return source.entries(POSTERN.key).flatMap(([path, entry]) => {
    const target: EntryTarget = { file: source.own.file, key: String(path[1]) };
    return secretsAsInputs(target.key, entry, declared).values.map((found) =>
      diagnostic(source.rangeOf(found.path), {
        code: 'plain-secret',
        severity: WARNING,
        message: 'This holds a secret in plain text. Anyone who can read the file can use it.',
        fix: { title: "Move the Server's Secrets to Secret Storage", command: 'postern.moveSecrets', target },
      }),
    );
  });
}

/** Looks for each program as a start would, and runs none of them. */
export async function checkCommands(
  source: Source,
  { folders }: Knowledge,
  signal: AbortSignal,
): Promise<Diagnostic[]> {
  const { file, scope } = source.own;
  const userHome = homedir();
  const folder = scope === 'user' ? userHome : dirname(dirname(file));
  const listed = { dialect: POSTERN, file, scope, folder, path: [POSTERN.key] };
  const document = jsoncDocument(source.text);
  const surroundings = { env: process.env, userHome, folders, onFile: () => undefined };
  const found: Diagnostic[] = [];
  for (const [path] of source.entries(POSTERN.key)) {
    if (signal.aborted || found.length === MAX_MISSING_COMMANDS) break;
    const message = await whyNotFound(readDefinition(listed, document, String(path[1]), surroundings));
    if (!message) continue;
    found.push(
      diagnostic(source.rangeOf([...path, 'command']), { code: 'command-not-found', severity: ERROR, message }),
    );
  }
  return found;
}

async function whyNotFound({ launch, problems, disabled }: ServerDefinition): Promise<string | undefined> {
  // An entry with problems has its diagnostics from the host.
  if (launch?.transport !== 'stdio' || problems.length > 0 || disabled) return undefined;
  const { command, cwd } = launch;
  const env = baseEnvironment(process.env, launch.env);
  const places = [command, cwd, env.PATH ?? ''];
  // An input is not known yet. To look in a network share would be to contact a host that nobody has trusted.
  if (places.some((place) => /\$\{input:|(?:^|;)[\\/]{2}/.test(place))) return undefined;
  lookups ??= new LRUCache({ max: 2000, ttl: REMEMBER_LOOKUP_MS });
  const key = JSON.stringify(places);
  let lookup = lookups.get(key);
  if (!lookup) {
    lookup = findCommand(command, env, cwd).then(
      () => undefined,
      // The cause lists folders, and may quote a path that a variable has filled in.
      (error: unknown) => `This command was not found, or is not a program. ${PosternError.from(error).suggestion}`,
    );
    lookups.set(key, lookup);
  }
  return lookup;
}
