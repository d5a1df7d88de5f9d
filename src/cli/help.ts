import type { Command } from './command.ts';
import { columns } from './output.ts';
import { COMMANDS } from './table.ts';

const COMMON = columns([
  ['  --json', 'Print JSON, failures included'],
  ['  --config FILE', 'Read servers from this file alone. Naming it is consent to start them'],
  ['  --capture FILE', 'Write the frames to this file'],
]);

export function overview(): string {
  const rows = Object.entries(COMMANDS).map(([name, { usage, summary }]) => [`  ${name} ${usage}`, summary]);
  return `Usage: postern COMMAND [OPTIONS]\n\n${columns(rows)}\n\nEvery command takes:\n${COMMON}

The workspace is the current folder. Arguments may be --args @FILE, or --args @- for standard input.
Exit status: 0 done, 1 the tool or a check failed, 2 bad usage, 3 not allowed, 4 server unreachable.`;
}

export function usageOf(name: string): string {
  return `Usage: postern ${name} ${COMMANDS[name]?.usage ?? ''}`.trimEnd();
}

export function helpOn(name: string, { options = {} }: Command): string {
  const own = Object.entries(options).map(
    ([option, { type }]) => `  --${option}${type === 'string' ? ' VALUE' : ''}\n`,
  );
  return `${usageOf(name)}\n\n${COMMANDS[name]?.summary}.\n\n${own.join('')}${COMMON}`;
}
