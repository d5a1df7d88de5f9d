import { PosternError } from '../../base/errors.ts';
import { narrowest } from '../../base/sandbox.ts';
import { oneLine } from '../../base/text.ts';
import type { Host } from '../../host/host.ts';
import { canBeSandboxed, checkChoice, entrySandbox } from '../../host/sandboxing.ts';
import { launchLines, trustWarning, wholeLine } from '../../host/launchText.ts';
import { countChanges } from '../../host/newTools.ts';
import type { ServerView, ToolView } from '../../host/types.ts';
import type { Command, CommandContext } from '../command.ts';
import { indent } from '../output.ts';
import { chosenSandbox, SANDBOX_OPTIONS } from '../sandboxOptions.ts';
import { confirm, hasTerminal, say } from '../terminal.ts';

export const command: Command = {
  options: { yes: { type: 'boolean', short: 'y' }, revoke: { type: 'boolean' }, ...SANDBOX_OPTIONS },
  positionals: [1, 1],
  async run(context) {
    const host = await context.host();
    const server = host.servers.review(context.positionals[0]!);
    const { name } = server;
    if (context.values.revoke) {
      await host.servers.untrust(name);
      return context.print({ server: name, trusted: false }, () => `${name} is no longer trusted.`);
    }
    const choice = chosenSandbox(context.values, server.sandbox);
    if (choice && server.problems.length === 0) checkChoice(server);
    const sandbox = choice === undefined ? server.sandbox : narrowest(entrySandbox(server), choice ?? undefined);
    if ((server.trust !== 'trusted' || choice !== undefined) && server.problems.length === 0) {
      // With --yes the text goes to a log rather than to a person, so it holds no secret.
      say(introduce({ ...(context.values.yes || !hasTerminal() ? host.servers.get(name) : server), sandbox }));
      if (choice === undefined && !sandbox && canBeSandboxed(server)) say('To confine it, add --sandbox.');
      await consent(context, `Trust ${name}?`);
    }
    await host.servers.trust(name, server.fingerprint, choice);
    const accepted = host.tools.hasPins(name) && !server.disabled ? await acceptChanges(context, host, name) : [];
    const trusted = `${name} is trusted${sandbox ? ' in a sandbox' : ''}`;
    context.print({ server: name, trusted: true, accepted: accepted.map(({ tool }) => tool.name), sandbox }, () =>
      accepted.length > 0 ? `${trusted}, with ${countChanges(accepted.map(({ change }) => change))}.` : `${trusted}.`,
    );
  },
};

async function acceptChanges(context: CommandContext, host: Host, name: string): Promise<ToolView[]> {
  // A tool that the server adds on demand is in the list as it was last seen, and not in that of a fresh start.
  const added = host.tools.list(name).filter(({ change }) => change && !change.before);
  await host.servers.start(name, context.signal).catch((error: unknown) => {
    say(
      `${name} did not start, so its tools were compared as they were last seen. ${PosternError.from(error).message}`,
    );
  });
  const changed = [
    ...host.tools.list(name).filter(({ change }) => change),
    ...added.filter(({ tool }) => !host.tools.get(name, tool.name)),
  ];
  if (changed.length === 0) return [];
  const { toolChangeText } = await import('../diffText.ts');
  for (const { tool, change, flags } of changed) {
    say(
      `\n${oneLine(tool.name)} ${change?.before ? 'has changed' : 'is new'}:\n${indent(toolChangeText(host.redactor.maskValue(change!)), '  | ')}`,
    );
    for (const flag of flags) say(`  ! ${flag}`);
  }
  await consent(context, `Accept ${countChanges(changed.map(({ change }) => change))}?`);
  const tools = changed.map(({ tool }) => tool);
  await host.tools.accept(name, tools);
  return changed;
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

function introduce(server: ServerView): string {
  const changed = server.trust === 'changed' ? ', changed since you trusted it' : '';
  const confined = server.sandbox ? ', in a sandbox' : '';
  return [wholeLine(`${server.name}${confined}${changed}:`), ...launchLines(server), trustWarning([server])].join(
    '\n  ',
  );
}
