import { Agent } from '../../agent/agent.ts';
import type { CallCard, Entry, TaskInput, TaskState } from '../../agent/types.ts';
import { PosternError, type Failure } from '../../base/errors.ts';
import { count, oneLine, shellWord } from '../../base/text.ts';
import { PROPOSE_PLAN } from '../../gateway/planTools.ts';
import type { Host } from '../../host/host.ts';
import { agentShell } from '../agentShell.ts';
import { promptArgumentsOf } from '../argsOption.ts';
import type { Command, CommandContext } from '../command.ts';
import { hostWithModel } from '../modelHost.ts';
import { LIMIT_OPTIONS, MODEL_OPTIONS, taskLimitsOf } from '../modelOptions.ts';
import { columns, jsonLine } from '../output.ts';
import { reportText } from '../planText.ts';
import { summaryOf, taskPrinter } from '../taskText.ts';
import { say } from '../terminal.ts';

export const command: Command = {
  options: {
    ...MODEL_OPTIONS,
    ...LIMIT_OPTIONS,
    attach: { type: 'string', multiple: true },
    prompt: { type: 'string' },
    args: { type: 'string' },
    resume: { type: 'string' },
    list: { type: 'boolean' },
    remove: { type: 'string' },
    yes: { type: 'boolean', short: 'y' },
  },
  positionals: [0, 1],
  async run(context) {
    const { values, json, signal } = context;
    if (values.list) return list(context);
    if (typeof values.remove === 'string') {
      await new Agent(await context.host()).remove(values.remove);
      return context.print({ removed: values.remove }, () => 'Removed.');
    }
    const limits = taskLimitsOf(values);
    const input = await inputOf(context);
    const { host, model } = await hostWithModel(context, agentShell(values.yes === true));
    const agent = new Agent(host);
    const task = typeof values.resume === 'string' ? await agent.open(values.resume) : agent.create();
    const before = { plans: task.state.plans.length, entry: task.entries.at(-1)?.id ?? 0 };
    task.onEvent(json ? (event) => process.stdout.write(jsonLine(event)) : taskPrinter());
    const listening = task.onEvent(() => {
      listening.dispose();
      nameAbsentServers(host);
    });
    const state = await task.run({ model, input, limits, signal });
    if (!json) {
      say(summaryOf(state));
      for (const id of state.plans.slice(before.plans)) say(`\n${reportText(await host.plans.report(id))}`);
    }
    const failure =
      state.failure ??
      shortfall(
        state,
        task.entries.filter(({ id }) => id > before.entry),
      );
    if (!failure) return;
    const resume = `\nTo resume: postern agent --resume ${state.id}, with the model's options.`;
    throw new PosternError(failure.code, failure.message, failure.suggestion + resume);
  },
};

function nameAbsentServers(host: Host): void {
  for (const { name, disabled, trust, state, failure } of host.servers.list()) {
    const why =
      trust === 'trusted' ? state === 'failed' && failure?.message : `Run postern trust ${shellWord(name)} first.`;
    if (why && !disabled) say(`postern: The agent can't use ${oneLine(name)}. ${oneLine(why, 300)}`);
  }
}

async function list(context: CommandContext): Promise<void> {
  const tasks = await new Agent(await context.host()).list();
  const rows = tasks.map(({ id, updatedAt, status, steps, title }) => [
    id,
    updatedAt,
    status,
    count(steps, 'step'),
    title,
  ]);
  context.print(tasks, () => columns(rows) || 'This folder has no tasks.');
}

async function inputOf(context: CommandContext): Promise<TaskInput | undefined> {
  const { prompt, attach = [], args, resume } = context.values;
  const [text] = context.positionals;
  if (args !== undefined && prompt === undefined) {
    throw new PosternError('usage', '--args is for the arguments of a prompt.', 'Add --prompt SERVER:NAME.');
  }
  const resources = (attach as string[]).map((value) => {
    const [server, uri] = onServer(value, '--attach SERVER:URI');
    return { server, uri };
  });
  if (typeof prompt === 'string') {
    const [server, name] = onServer(prompt, '--prompt SERVER:NAME');
    return { text, resources, prompt: { server, name, args: await promptArgumentsOf(context) } };
  }
  if (text?.trim()) return { text, resources };
  if (resume !== undefined && resources.length === 0) return undefined;
  throw new PosternError('usage', 'Say what the agent should do.', 'Write postern agent "TASK", in quotes.');
}

function onServer(value: string, form: string): [server: string, rest: string] {
  const [, server, rest] = /^([^:]+):(?!\/\/)(.+)$/s.exec(value) ?? [];
  if (server && rest) return [server, rest];
  throw new PosternError('usage', `${JSON.stringify(value)} names no server.`, `Write ${form}.`);
}

/** A model may say that it is done when it could not do the work, and a script must be able to tell. */
function shortfall({ checks, filesChanged }: TaskState, entries: Entry[]): Failure | undefined {
  const cards = entries.filter((entry): entry is CallCard => entry.kind === 'call');
  // A plan that nobody answered cost nothing, if a rule or another plan then let the work go on.
  const wentOn = cards.findLastIndex(({ decision }) => decision?.allowed && decision.by !== 'risk');
  const unasked = cards.find(
    ({ name, errorCode }, at) =>
      (errorCode === 'approval_required' || errorCode === 'approval_expired') &&
      (name !== PROPOSE_PLAN.name || at > wentOn),
  );
  if (unasked) {
    const suggestion = 'Run the task in a terminal, approve its plan with --yes, or add an allow rule.';
    return { code: unasked.errorCode!, message: `Nobody was there to approve ${unasked.name}.`, suggestion };
  }
  const failing = checks.find(({ passed, stale }) => !passed && !stale);
  if (!failing || filesChanged.length === 0) return undefined;
  const message = `${failing.name} fails after the task's changes.`;
  return { code: 'check_failed', message, suggestion: 'Tell the agent what to do next, or undo its changes.' };
}
