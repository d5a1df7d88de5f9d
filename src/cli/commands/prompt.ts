import { promptArgumentsOf } from '../argsOption.ts';
import type { Command } from '../command.ts';
import { blockText } from '../content.ts';

export const command: Command = {
  options: { args: { type: 'string' } },
  positionals: [2, 2],
  async run(context) {
    const [server, name] = context.positionals as [string, string];
    const args = await promptArgumentsOf(context);
    const host = await context.host();
    const result = await host.getPrompt(server, name, args, { signal: context.signal });
    context.print(result, () =>
      result.messages.map(({ role, content }) => `${role}: ${blockText(content)}`).join('\n\n'),
    );
  },
};
