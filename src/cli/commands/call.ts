import { count } from '../../base/text.ts';
import { CONTEXT_META } from '../../host/context.ts';
import { callStamped } from '../../host/stamp.ts';
import type { Progress } from '../../mcp/types.ts';
import type { Effect } from '../../records/types.ts';
import { argumentsOf, jsonOption } from '../argsOption.ts';
import type { Command } from '../command.ts';
import { resultText } from '../content.ts';
import { MODEL_OPTIONS } from '../modelOptions.ts';
import { answeringOnce, terminalShell } from '../shell.ts';
import { say } from '../terminal.ts';

export const command: Command = {
  options: {
    args: { type: 'string' },
    yes: { type: 'boolean', short: 'y' },
    reason: { type: 'string' },
    context: { type: 'string' },
    traceparent: { type: 'string' },
    ...MODEL_OPTIONS,
  },
  positionals: [2, 2],
  async run(context) {
    const { values, signal, json } = context;
    const [server, tool] = context.positionals as [string, string];
    const args = await argumentsOf(context);
    const meta = { traceparent: values.traceparent, [CONTEXT_META]: await jsonOption(context, 'context') };
    const shell = values.yes ? answeringOnce() : terminalShell();
    const host = Object.keys(MODEL_OPTIONS).some((option) => option in values)
      ? (await (await import('../modelHost.ts')).hostWithModel(context, shell)).host
      : await context.host({ shell });
    const showProgress = ({ progress, total, message }: Progress): void =>
      say(`${progress}${total === undefined ? '' : `/${total}`} ${message ?? ''}`);
    const { id, result, effect } = await callStamped(host, {
      server,
      tool,
      args,
      signal,
      meta,
      caller: { name: 'cli', kind: 'user' },
      reason: values.reason as string | undefined,
      onProgress: process.stderr.isTTY ? showProgress : undefined,
    });
    context.print(result, () => resultText(result));
    if (effect && (!json || effect.flag)) report(id, effect);
    return result.isError ? 1 : 0;
  },
};

function report(id: string, { changed, flag, undoable }: Effect): void {
  if (flag === 'no-change') say('Warning: the call reported success, but changed none of the files that it named.');
  if (flag === 'differs') say('Warning: the call changed files in another way than its arguments predicted.');
  if (changed.length > 0 && undoable) say(`${count(changed.length, 'file')} changed. To undo: postern undo ${id}`);
}
