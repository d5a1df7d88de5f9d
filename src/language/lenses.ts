import type { CodeLens } from 'vscode-languageserver/node';
import { count } from '../base/text.ts';
import { POSTERN } from '../config/dialects.ts';
import type { JsonPath } from '../config/jsonc.ts';
import type { Knowledge } from './knowledge.ts';
import type { CallsTarget } from './protocol.ts';
import type { Source } from './source.ts';

type Action = [title: string, command: string, target: unknown];

/** No title holds a name from a file or a server, where `$(…)` would become an icon. A plain space after one is lost. */
export function lensesOf(source: Source, knowledge: Knowledge): CodeLens[] {
  const at = (path: JsonPath, actions: Array<Action | false | undefined>): CodeLens[] =>
    actions.flatMap((action) => {
      if (!action) return [];
      const [title, command, target] = action;
      return { range: source.rangeOf(path), command: { title, command: `postern.${command}`, arguments: [target] } };
    });
  const { kind, file } = source.own;

  if (kind === 'servers') {
    return source.entries(POSTERN.key).flatMap(([path]) => {
      const server = knowledge.definedAt(file, String(path[1]));
      if (!server) return [];
      const target = { server: server.name };
      const tools = knowledge.toolsOf(server);
      return at(path, [
        server.startable && ['$(play)\u00a0Start', 'startServer', target],
        server.stoppable && ['$(debug-stop)\u00a0Stop', 'stopServer', target],
        server.state === 'running' && ['Restart', 'restartServer', target],
        server.debuggable && ['Debug', 'debugServer', target],
        [tools ? `${server.status}, ${count(tools.length, 'tool')}` : server.status, 'revealServer', target],
      ]);
    });
  }

  const calls = kind === 'calls' ? source.entries('calls') : [];
  const run = (title: string, target: CallsTarget): Action => [title, 'runSavedCalls', target];
  return [
    ...at(['calls'], [calls.length > 1 && run('$(run-all)\u00a0Run All', { file })]),
    ...calls.flatMap(([path, call]) => {
      const server = knowledge.named(call.server);
      const unseen = server?.startable && !knowledge.toolsOf(server);
      return at(path, [
        run('$(play)\u00a0Run', { file, index: Number(path[1]) }),
        unseen && ['Start the server to see its tools', 'startServer', { server: server.name }],
      ]);
    }),
  ];
}
