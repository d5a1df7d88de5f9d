import type { Command } from '../command.ts';
import { undoText } from '../undoText.ts';

export const command: Command = {
  options: { force: { type: 'boolean' } },
  positionals: [0, 1],
  async run(context) {
    const host = await context.host();
    const result = await host.undo.undo(context.positionals[0], { force: context.values.force === true });
    context.print(result, () => undoText('call', result));
  },
};
