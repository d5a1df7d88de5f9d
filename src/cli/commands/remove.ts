import { removeServer } from '../../config/changes.ts';
import type { Command } from '../command.ts';

export const command: Command = {
  positionals: [1, 1],
  async run(context) {
    const host = await context.host();
    const server = host.servers.get(context.positionals[0] ?? '');
    await removeServer(server, host.options.secrets);
    const { name, source, alsoIn } = server;
    context.print({ name, source: source.file, alsoIn: alsoIn.map(({ file }) => file) }, () =>
      [
        `Removed ${name} from ${source.file}.`,
        ...alsoIn.map(({ file, line }) => `It is still in ${file}:${line}.`),
      ].join('\n'),
    );
  },
};
