import { readFileSync } from 'node:fs';
import { keyStrength, looksSecret } from '../base/secretShapes.ts';
import { revealHidden } from '../base/text.ts';
import type { Launch } from '../base/launch.ts';
import type { ServerDefinition } from '../config/types.ts';
import { MASK, Redactor } from '../records/redactor.ts';
import type { ServerView } from './types.ts';

export type LaunchView = Pick<ServerView, 'launch' | 'commandLine' | 'headersHelper'>;

/**
 * A launch as people see it. A list masks every secret. A review of a workspace's server shows whatever its file
 * spells out, short of a token of a known shape: otherwise a file could hide its command by calling it a password.
 */
export function describeLaunch(definition: ServerDefinition, purpose: 'list' | 'review'): LaunchView {
  const { secrets, source } = definition;
  const real = { launch: definition.launch, headersHelper: definition.headersHelper };
  let shown: typeof real;
  if (purpose === 'review' && source.scope === 'workspace') {
    const written = textOf(source.file);
    const hidden = secrets
      .toSorted((a, b) => b.length - a.length)
      .filter((secret) => /^[\w.+/=~-]+$/.test(secret) && (looksSecret(secret) || !written.includes(secret)));
    shown = JSON.parse(JSON.stringify(real), (_key, value: unknown) =>
      typeof value === 'string' ? hidden.reduce((text, secret) => text.replaceAll(secret, MASK), value) : value,
    ) as typeof real;
  } else {
    const redactor = new Redactor();
    for (const secret of secrets) redactor.add(secret);
    shown = redactor.maskValue(real);
    if (shown.launch?.transport === 'stdio') {
      shown = { ...shown, launch: { ...shown.launch, args: withoutPasswords(shown.launch.args) } };
    }
  }
  return { ...shown, commandLine: revealHidden(commandLineOf(shown.launch)) };
}

/** A password too short to be masked wherever it appears can still be told by its place. */
function withoutPasswords(args: string[]): string[] {
  const namesPassword = (option = ''): boolean => keyStrength(option.replace(/^-+/, '')) === 'password';
  return args.map((arg, index) => {
    const option = args[index - 1];
    if (option?.startsWith('-') && namesPassword(option) && !arg.startsWith('-')) return MASK;
    return arg.replace(/^([\w.-]+)=.+$/s, (whole, name: string) => (namesPassword(name) ? `${name}=${MASK}` : whole));
  });
}

function textOf(file: string): string {
  try {
    return readFileSync(file, 'utf8');
  } catch {
    return '';
  }
}

function commandLineOf(launch: Launch | undefined): string {
  if (launch?.transport !== 'stdio') return launch?.url ?? '';
  const quote = (word: string): string => (/^[\p{L}\d_@%+=:,./\\~-]+$/u.test(word) ? word : JSON.stringify(word));
  return [launch.command, ...launch.args].map(quote).join(' ');
}
