import { PosternError } from '../errors.ts';
import type { Launch, StdioLaunch } from '../launch.ts';

// The system picks the port, and the address with its random id is told on stderr alone and not over HTTP.
// Whoever connects to an inspector can run code as the user.
const FLAGS = ['--inspect-brk=127.0.0.1:0', '--inspect-publish-uid=stderr'];
const ANNOUNCEMENT = /^Debugger listening on (ws:\/\/127\.0\.0\.1:\d+\/[\da-f-]+)$/;

/** Where Node's options go among the arguments. NODE_OPTIONS would not do: a wrapper such as npm would take it. */
function optionsAt({ command, args }: StdioLaunch): number | undefined {
  const program = /([^\\/]*?)(?:\.exe|\.cmd)?$/i.exec(command)?.[1]?.toLowerCase();
  const first = args.findIndex((arg) => !arg.startsWith('-'));
  if (program === 'node' || program === 'nodejs' || program === 'tsx') return 0;
  return program === 'npx' && /^tsx(?:@|$)/.test(args[first] ?? '') ? first + 1 : undefined;
}

export function runsOnNode(launch: Launch | undefined): boolean {
  return launch?.transport === 'stdio' && optionsAt(launch) !== undefined;
}

/** The same launch, waiting for a debugger on loopback before its first line. */
export function withInspector(launch: Launch | undefined): StdioLaunch {
  const at = launch?.transport === 'stdio' ? optionsAt(launch) : undefined;
  if (launch?.transport !== 'stdio' || at === undefined) {
    throw new PosternError(
      'unsupported',
      'Only a server that is started by node, tsx or npx tsx can be debugged.',
      'Set its "command" to "node", with its script in "args".',
    );
  }
  // A later option would win over ours, and might listen on any address.
  if (launch.args.some((arg) => /^--(?:inspect(?:[-_](?:brk|wait|port|publish.uid))?|debug.port)(?:=|$)/.test(arg))) {
    const advice = 'Remove that option from "args", or attach with "Debug: Attach to Node Process".';
    throw new PosternError('invalid_config', 'The server already has an --inspect option.', advice);
  }
  return { ...launch, args: launch.args.toSpliced(at, 0, ...FLAGS) };
}

/** The loopback address in the line of stderr with which Node says that it waits. */
export function inspectorAddress(line: string): string | undefined {
  return ANNOUNCEMENT.exec(line)?.[1];
}
