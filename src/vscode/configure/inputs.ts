import * as vscode from 'vscode';
import type { InputDefinition } from '../../config/types.ts';
import type { Host } from '../../host/host.ts';
import type { ServerView } from '../../host/types.ts';
import { plainLabel, plainMessage } from '../notify.ts';
import { isActive } from '../servers/status.ts';

let lastQuestion: Promise<unknown> = Promise.resolve();

/** One question at a time, since a second input box would dismiss the first. */
export function askInput(
  host: Host,
  input: InputDefinition,
  server: string,
  signal: AbortSignal,
): Promise<string | undefined> {
  const { secrets } = host.options;
  const answer = lastQuestion.then(async () => {
    if (signal.aborted) return undefined;
    // Another server may have asked for it in the meantime.
    const known = await secrets.get(input.key);
    if (known !== undefined && (input.options?.includes(known) ?? true)) return known;
    const typed = await prompt(input, server, input.default, signal);
    if (typed !== undefined) await secrets.store(input.key, typed);
    return typed;
  });
  lastQuestion = answer.catch(() => undefined);
  return answer;
}

export async function editInputs(host: Host, server: ServerView): Promise<void> {
  const { secrets } = host.options;
  const items = await Promise.all(
    server.inputs.map(async (input) => {
      const value = await secrets.get(input.key);
      const description = value === undefined ? 'not set' : input.password ? '••••••••' : plainLabel(value);
      return { input, value, label: plainLabel(input.description), description };
    }),
  );
  const forget = {
    input: undefined,
    value: undefined,
    label: '$(clear-all) Forget All',
    description: 'and ask again at the next start',
  };
  const chosen = await vscode.window.showQuickPick([...items, forget], {
    title: plainLabel(`Inputs of ${server.name}`),
    placeHolder: 'Choose the value to change',
  });
  if (!chosen) return;
  const { input } = chosen;
  if (input) {
    const typed = await prompt(input, server.name, chosen.value);
    if (typed === undefined) return;
    await secrets.store(input.key, typed);
  }
  const keys = (input ? [input] : server.inputs).map(({ key }) => key);
  if (!input) for (const key of keys) await secrets.delete(key);
  const affected = host.servers
    .list()
    .filter((other) => isActive(other) && other.inputs.some(({ key }) => keys.includes(key)));
  await Promise.all(affected.map(({ name }) => (input ? host.servers.restart(name) : host.servers.stop(name))));
}

async function prompt(
  input: InputDefinition,
  server: string,
  current?: string,
  signal?: AbortSignal,
): Promise<string | undefined> {
  const cancellation = new vscode.CancellationTokenSource();
  const cancel = (): void => cancellation.cancel();
  signal?.addEventListener('abort', cancel);
  const shared = { title: plainLabel(`${server} needs a value`), ignoreFocusOut: true };
  try {
    if (input.options) {
      const items = input.options.map((value) => ({ value, label: plainLabel(value) }));
      items.sort((a, b) => Number(b.value === current) - Number(a.value === current));
      const options = { ...shared, placeHolder: plainLabel(input.description) };
      return (await vscode.window.showQuickPick(items, options, cancellation.token))?.value;
    }
    const { password } = input;
    const options = { ...shared, prompt: plainMessage(input.description), password, value: password ? '' : current };
    return await vscode.window.showInputBox(options, cancellation.token);
  } finally {
    signal?.removeEventListener('abort', cancel);
    cancellation.dispose();
  }
}
