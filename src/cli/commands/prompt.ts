import { argumentsOf } from '../argsOption.ts';
import type { Command } from '../command.ts';
import { blockText } from '../content.ts';

export const command: Command = {
  options: { args: { type: 'string' } },
  positionals: [2, 2],
  async run(context) {
    const [server, name] = context.positionals as [string, string];
    // A prompt's arguments are all text.
    const args = Object.entries(await argumentsOf(context)).map(([key, value]): [string, string] => [
      key,
      typeof value === 'string' ? value : JSON.stringify(value),
    ]);
    const host = await context.host();
    const result = await host.getPrompt(server, name, Object.fromEntries(args), { signal: context.signal });
    context.print(result, () =>
      result.messages.map(({ role, content }) => `${role}: ${blockText(content)}`).join('\n\n'),
    );
  },
};
