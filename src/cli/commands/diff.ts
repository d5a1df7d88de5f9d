import { typedPath } from '../../base/home.ts';
import { diffReport } from '../../doctor/diff/catalog.ts';
import { diffSince } from '../../doctor/snapshot.ts';
import type { Command } from '../command.ts';
import { say } from '../terminal.ts';

export const command: Command = {
  positionals: [2, 2],
  async run(context) {
    const [server, file] = context.positionals as [string, string];
    const { diff, problems } = await diffSince(await context.host(), server, typedPath(file), context.signal);
    for (const problem of problems) say(`postern: ${problem}`);
    context.print(diff, () => diffReport(diff));
    return diff.breaking.length > 0 ? 1 : 0;
  },
};
