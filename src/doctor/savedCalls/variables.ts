import { dirname } from 'node:path';
import { PosternError } from '../../base/errors.ts';
import { isWithin } from '../../base/realPath.ts';
import { mapStrings } from '../../config/variables.ts';
import type { Host } from '../../host/host.ts';
import { containsMask, MASK } from '../../records/redactor.ts';

/** A repository's file can name only the variables that the user set aside for it, and not the whole environment. */
export const SECRET_PREFIX = 'POSTERN_SECRET_';

// Arguments often hold code, so any other `${…}` is plain text. `${$}` is a plain `$`, as in a server's entry.
const VARIABLE = /\$\{(workspaceFolder|secret:(\w+)|\$)\}/g;

/** Whether a text is only known once the call runs. */
export function hasVariables(text: string): boolean {
  return text.search(VARIABLE) !== -1;
}

/** A value from `file` with its variables filled in. The secrets among them are masked from now on. */
export function fillVariables<T>(value: T, host: Host, file: string): T {
  return mapStrings(value, (text) =>
    text.replace(VARIABLE, (_whole, body: string, name: string | undefined) => {
      if (name === undefined) return body === '$' ? '$' : workspaceOf(host, file);
      const secret = host.options.env[SECRET_PREFIX + name];
      if (!secret) {
        const suggestion = `Set the environment variable ${SECRET_PREFIX}${name} before starting Postern.`;
        throw new PosternError('invalid_config', `\${secret:${name}} has no value.`, suggestion);
      }
      host.redactor.add(secret);
      return secret;
    }),
  );
}

/** A value fit for a repository: variables stand where its secrets and the workspace's path were. */
export function withVariables<T>(value: T, host: Host, file: string): { value: T; secrets: string[] } {
  const folder = workspaceOf(host, file);
  const escaped = folder.replace(/[^\w]/g, '\\$&');
  const ownPath = new RegExp(`(?<=^|[\\s"'=]|file://)${escaped}(?=$|[/\\\\"'\\n])`, 'g');
  const secrets: string[] = [];
  const nameFor = (key = 'value'): string => {
    const base = secretName(key);
    let name = base;
    for (let number = 2; secrets.includes(name); number++) name = `${base}_${number}`;
    secrets.push(name);
    return `\${secret:${name}}`;
  };
  const portable = mapStrings(host.redactor.maskValue(value), (text, key) =>
    text
      .replace(VARIABLE, (whole) => `\${$}${whole.slice(1)}`)
      .replace(ownPath, () => '${workspaceFolder}')
      .replaceAll(MASK, () => nameFor(key)),
  );
  if (!containsMask(portable)) return { value: portable, secrets };
  throw new PosternError(
    'invalid_arguments',
    'A key in the arguments is a secret, so the call was not saved.',
    'Save the call without it.',
  );
}

/** What the variable for a secret under this key is called. */
export function secretName(key: string): string {
  const words = key.replace(/([a-z\d])([A-Z])/g, '$1_$2').replace(/\W+/g, '_');
  return words.toUpperCase() || 'VALUE';
}

function workspaceOf({ options: { folders } }: Host, file: string): string {
  const holding = folders.filter((folder) => isWithin(file, folder)).sort((a, b) => b.length - a.length);
  return holding[0] ?? folders[0] ?? dirname(file);
}
