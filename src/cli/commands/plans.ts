import { PosternError } from '../../base/errors.ts';
import { oneLine } from '../../base/text.ts';
import type { Host } from '../../host/host.ts';
import { standingOf } from '../../host/plans/words.ts';
import type { FileChange } from '../../records/types.ts';
import type { Command } from '../command.ts';
import { diffText } from '../diffText.ts';
import { columns, indent, QUOTE } from '../output.ts';
import { reportText, shortPath } from '../planText.ts';
import { undoText } from '../undoText.ts';

export const command: Command = {
  options: { undo: { type: 'boolean' }, force: { type: 'boolean' } },
  positionals: [0, 1],
  async run(context) {
    const { undo, force } = context.values;
    const [given] = context.positionals;
    if (force && !undo) throw new PosternError('usage', '--force goes with --undo.', 'Add --undo, or leave it out.');
    if (undo && !given) throw new PosternError('usage', '--undo needs a plan.', 'Give its id, or "last".');
    const host = await context.host();
    if (!given) {
      const plans = await host.plans.list();
      const rows = plans.map((plan) => [
        plan.id.slice(0, 8),
        new Date(plan.approvedAt).toISOString(),
        oneLine(plan.caller, 30),
        oneLine(plan.goal, 60),
        standingOf(plan),
      ]);
      return context.print(plans, () => columns(rows) || 'No plan has been approved in this workspace.');
    }
    const id = given === 'last' ? await lastPlan(host) : given;
    if (undo) {
      const result = await host.plans.undo(id, { force: force === true });
      return context.print(result, () => undoText('plan', result));
    }
    const report = await host.plans.report(id);
    const changes: FileChange[] = [];
    for (const change of await host.plans.changes(id)) changes.push(await change.load());
    context.print({ ...report, changes }, () => reportText(report, changes.map(changeText).join('\n')));
  },
};

async function lastPlan(host: Host): Promise<string> {
  const [last] = await host.plans.list();
  if (last) return last.id;
  throw new PosternError('not_found', 'No plan has been approved in this workspace.', 'Run it in the right folder.');
}

function changeText({ path, movedTo, before = '', after = '', note }: FileChange): string {
  return `  ${shortPath(movedTo ?? path)}\n${indent(note ?? diffText(before, after), QUOTE)}`;
}
