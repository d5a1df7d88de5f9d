import { sandboxLines } from '../base/sandbox.ts';
import { revealHidden } from '../base/text.ts';
import type { ServerView } from './types.ts';

type Fact = [label: string, value: string | undefined];

/** All that trusting a server agrees to, one fact a line, with nothing shortened. */
export function launchLines(server: ServerView): string[] {
  const { source, headersHelper, inputs, watch, sandbox } = server;
  const facts: Fact[] = [
    ...launchFacts(server),
    ...(sandbox ? sandboxLines(sandbox) : []).map((line): Fact => ['Sandbox', line]),
    ['Command for headers', headersHelper],
    ...inputs.map((input): Fact => ['Asks you for', `${input.id} (${input.description})`]),
    ...inputs.map((input): Fact => [`Default of ${input.id}`, input.default]),
    ...watch.map((glob): Fact => ['Restarts on saving', glob]),
    ['As it is watched', watch.length > 0 ? 'your own calls do not ask when its tools change' : undefined],
    ['Defined in', `${source.file}:${source.line}`],
  ];
  return facts.filter(([, value]) => value !== undefined).map(([label, value]) => wholeLine(`${label}: ${value}`));
}

export function trustWarning(servers: ServerView[]): string {
  const commands = servers.filter(({ launch, headersHelper }) => launch?.transport === 'stdio' || headersHelper);
  if (commands.length > 0 && commands.every(({ sandbox }) => sandbox)) {
    return "In its sandbox a command can still read your files, apart from your home folder's secrets.";
  }
  return commands.length > 0
    ? 'A command that you trust runs on this machine with your permissions.'
    : 'A server that you trust receives the arguments of every call made to it.';
}

/** A line break in a value could pass for a further fact, or push the rest out of sight. */
export function wholeLine(text: string): string {
  return revealHidden(text).replaceAll('\r', '⟨U+000D⟩').replaceAll('\n', '⟨U+000A⟩').replaceAll('\t', '⟨U+0009⟩');
}

function launchFacts({ launch, commandLine }: ServerView): Fact[] {
  if (!launch) return [];
  if (launch.transport === 'socket') return [['Address', commandLine]];
  if (launch.transport === 'stdio') {
    return [
      ['Command', commandLine],
      ['Folder', launch.cwd],
      ...Object.entries(launch.env).map(([name, value]): Fact => [
        'Environment',
        value === null ? `${name} is removed` : `${name}=${value}`,
      ]),
    ];
  }
  return [
    ['URL', commandLine],
    ...Object.entries(launch.headers).map(([name, value]): Fact => ['Header', `${name}: ${value}`]),
    ...Object.entries(launch.oauth ?? {}).map(([name, value]): Fact => [`Sign-in ${name}`, value?.toString()]),
  ];
}
