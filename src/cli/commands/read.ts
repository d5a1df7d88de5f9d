import type { Command } from '../command.ts';
import { resourceText } from '../content.ts';

export const command: Command = {
  positionals: [2, 2],
  async run(context) {
    const [server, uri] = context.positionals as [string, string];
    const result = await (await context.host()).readResource(server, uri, { signal: context.signal });
    context.print(result, () => result.contents.map(resourceText).join('\n'));
  },
};
