import { snapshotText, takeSnapshot } from '../../doctor/snapshot.ts';
import type { Command } from '../command.ts';
import { say } from '../terminal.ts';

export const command: Command = {
  positionals: [1, 1],
  async run(context) {
    const snapshot = await takeSnapshot(await context.host(), context.positionals[0]!, context.signal);
    for (const problem of snapshot.problems) say(`postern: ${problem}`);
    context.print(snapshot, () => snapshotText(snapshot));
  },
};
