import type { Command } from '../command.ts';

export const command: Command = {
  positionals: [1, 1],
  async run(context) {
    const [server] = context.positionals as [string];
    await (await context.host()).servers.signOut(server);
    context.print({ server, signedOut: true }, () => `Signed out of ${server}.`);
  },
};
