import { PosternError } from '../../base/errors.ts';
import { count, oneLine } from '../../base/text.ts';
import type { Host } from '../../host/host.ts';
import type { ServerView } from '../../host/types.ts';
import type { Command, CommandContext } from '../command.ts';
import { indent } from '../output.ts';
import { confirm, hasTerminal, say } from '../terminal.ts';

export const command: Command = {
  options: { yes: { type: 'boolean', short: 'y' }, revoke: { type: 'boolean' } },
  positionals: [1, 1],
  async run(context) {
    const host = await context.host();
    const server = host.servers.review(context.positionals[0]!);
    const { name } = server;
    if (context.values.revoke) {
      await host.servers.untrust(name);
      return context.print({ server: name, trusted: false }, () => `${name} is no longer trusted.`);
    }
    if (server.trust !== 'trusted' && server.problems.length === 0) {
      // With --yes the text goes to a log rather than to a person, so it holds no secret.
      say(describeLaunch(context.values.yes || !hasTerminal() ? host.servers.get(name) : server));
      await consent(context, `Trust ${name}?`);
    }
    await host.servers.trust(name, server.fingerprint);
    const accepted = host.tools.hasPins(name) && !server.disabled ? await acceptChanges(context, host, name) : [];
    context.print({ server: name, trusted: true, accepted }, () =>
      accepted.length > 0
        ? `${name} is trusted, with ${count(accepted.length, 'changed tool')}.`
        : `${name} is trusted.`,
    );
  },
};

async function acceptChanges(context: CommandContext, host: Host, name: string): Promise<string[]> {
  await host.servers.start(name, context.signal).catch((error: unknown) => {
    say(
      `${name} did not start, so its tools were compared as they were last seen. ${PosternError.from(error).message}`,
    );
  });
  const changed = host.tools.list(name).filter(({ change }) => change);
  if (changed.length === 0) return [];
  const { toolChangeText } = await import('../diffText.ts');
  for (const { tool, change, flags } of changed) {
    say(`\n${oneLine(tool.name)} has changed:\n${indent(toolChangeText(host.redactor.maskValue(change!)), '  | ')}`);
    for (const flag of flags) say(`  ! ${flag}`);
  }
  await consent(context, `Accept ${count(changed.length, 'changed tool')}?`);
  const tools = changed.map(({ tool }) => tool);
  await host.tools.accept(name, tools);
  return tools.map((tool) => tool.name);
}

async function consent({ values, signal }: CommandContext, question: string): Promise<void> {
  if (values.yes || (hasTerminal() && (await confirm(question, signal)))) return;
  const suggestion = hasTerminal() ? 'Run the command again if you change your mind.' : 'Pass --yes to agree.';
  throw new PosternError(
    'untrusted',
    `The answer to "${question}" was ${hasTerminal() ? 'no' : 'not given'}.`,
    suggestion,
  );
}

function describeLaunch({ name, source, trust, commandLine, launch, headersHelper, watch }: ServerView): string {
  const pairs = (label: string, values: Record<string, string | null>): string[] =>
    Object.entries(values).map(
      ([key, value]) => `${label} ${JSON.stringify(key).slice(1, -1)}=${JSON.stringify(value)}`,
    );
  const lines = [
    `${oneLine(name)}, from ${source.file}:${source.line}${trust === 'changed' ? ', has changed since you trusted it' : ''}`,
    `${launch?.transport === 'stdio' ? 'runs, with your permissions:' : 'connects to:'} ${commandLine}`,
    ...(launch?.transport === 'stdio' ? [`in ${launch.cwd}`, ...pairs('env', launch.env)] : []),
    ...(launch && 'headers' in launch ? pairs('header', launch.headers) : []),
    launch && 'oauth' in launch && launch.oauth && `signs in with ${JSON.stringify(launch.oauth)}`,
    headersHelper && `gets headers by running: ${JSON.stringify(headersHelper)}`,
    watch.length > 0 && `is watched at ${JSON.stringify(watch)}, so your own calls do not ask when its tools change`,
  ];
  return lines.filter(Boolean).join('\n  ');
}
