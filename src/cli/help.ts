import { PosternError } from '../base/errors.ts';
import type { Command } from './command.ts';
import { columns } from './output.ts';
import { COMMANDS } from './table.ts';

const COMMON = [
  ['  --json', 'Print JSON, failures included'],
  ['  --config FILE', 'Read servers from this file alone. Naming it is consent to start them'],
  ['  --capture FILE', 'Write the frames to this file'],
];

export function overview(): string {
  const rows = Object.entries(COMMANDS).map(([name, { usage, summary }]) => [`  ${name} ${usage}`, summary]);
  return `Usage: postern COMMAND [OPTIONS]\n\n${columns(rows)}\n\nEvery command takes:\n${columns(COMMON)}

The workspace is the current folder. postern COMMAND --help explains a command's own options.
Exit status: 0 done, 1 the tool or a check failed, 2 bad usage, 3 not allowed, 4 server unreachable.`;
}

export function usageOf(name: string): string {
  return `Usage: postern ${name} ${COMMANDS[name]?.usage ?? ''}`.trimEnd();
}

export async function helpOn(name: string, { options = {} }: Command): Promise<string> {
  const { helpOnOption } = await import('./optionHelp.ts');
  const own = Object.entries(options).map(([option, { multiple }]) => {
    const [usage, meaning] = helpOnOption(name, option);
    return [`  ${usage}`, multiple ? `${meaning}. May be repeated` : meaning];
  });
  return `${usageOf(name)}\n\n${COMMANDS[name]?.summary}.\n\n${columns([...own, ...COMMON])}`;
}

export function badUsage(name: string, message: string): PosternError {
  return new PosternError('usage', message, `See postern ${name} --help.`);
}
