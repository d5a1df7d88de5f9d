import { sandboxLines } from '../../base/sandbox.ts';
import { oneLine } from '../../base/text.ts';
import type { ConfigProblem } from '../../config/types.ts';
import { sandboxLabel } from '../../host/sandboxing.ts';
import type { ServerView } from '../../host/types.ts';
import type { Command } from '../command.ts';
import { say } from '../terminal.ts';

export const command: Command = {
  positionals: [0, 0],
  async run(context) {
    const { servers } = await context.host();
    const views = servers.list();
    for (const problem of servers.problems()) say(`postern: ${located(problem)}`);
    context.print(views.map(summary), () =>
      views.length > 0
        ? views.map(describe).join('\n')
        : 'No servers are configured. Add one with: postern add "COMMAND OR URL"',
    );
  },
};

function located({ file, line, message }: ConfigProblem): string {
  return `${file}:${line}: ${message}`;
}

function problemsOf({ problems, failure }: ServerView): string[] {
  return [...problems.map(located), ...(failure ? [failure.message] : [])];
}

function summary(view: ServerView): object {
  const { name, source, launch, timeoutMs, disabled, trust, warnings } = view;
  return {
    name,
    source: source.scope === 'built-in' ? source.scope : source.file,
    line: source.line,
    host: source.host,
    scope: source.scope,
    transport: launch?.transport,
    ...(launch?.transport === 'stdio' ? { command: launch.command, args: launch.args } : { url: launch?.url }),
    timeoutMs,
    disabled,
    trusted: trust === 'trusted',
    sandbox: view.sandbox ?? false,
    problems: problemsOf(view),
    warnings: warnings.map(located),
  };
}

function describe(view: ServerView): string {
  const { name, source, commandLine, disabled, trust, warnings } = view;
  const state = disabled ? 'disabled' : trust === 'changed' ? 'changed since it was trusted' : trust;
  return [
    `${oneLine(name)} (${[state, sandboxLabel(view) ?? []].flat().join(', ')})`,
    commandLine,
    ...(view.sandbox ? sandboxLines(view.sandbox) : []).map((line) => `sandbox: ${line}`),
    source.scope === 'built-in' ? 'built in' : `from ${source.file}:${source.line} (${source.label})`,
    ...problemsOf(view).map((problem) => `problem: ${problem}`),
    ...warnings.map((warning) => `warning: ${located(warning)}`),
  ]
    .filter(Boolean)
    .join('\n  ');
}
