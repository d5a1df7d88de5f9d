import { resolve } from 'node:path';
import { abortable } from '../base/abort.ts';
import { PosternError } from '../base/errors.ts';
import type { Launch } from '../base/launch.ts';
import type { SecretStore } from '../base/secretStore.ts';
import { urlFault } from './launch.ts';
import { findSecrets, secretsIn } from './secrets.ts';
import type { AskInput, InputDefinition, ServerDefinition } from './types.ts';
import { mapStrings } from './variables.ts';

export interface ResolveOptions {
  secrets: SecretStore;
  ask?: AskInput;
  signal: AbortSignal;
  /** Told of each value that must be masked, before it can appear anywhere. */
  onSecret(value: string): void;
  /** For `headersHelper`. This process's own unless set. */
  env?: NodeJS.ProcessEnv;
}

/** Fills in the inputs and runs `headersHelper`. Only for a server that the user trusts. */
export async function resolveLaunch(definition: ServerDefinition, options: ResolveOptions): Promise<Launch> {
  const { name, source, launch: written, problems, headersHelper } = definition;
  const invalid = (message: string, { file, line } = { file: source.file, line: source.line }): PosternError =>
    new PosternError('invalid_config', `${name}: ${message}`, `Correct its entry at ${file}:${line}.`);
  if (!written || problems[0]) throw invalid(problems[0]?.message ?? 'It has no launch settings.', problems[0]);

  const answers = new Map<string, string>();
  for (const input of definition.inputs) answers.set(input.id, await answerTo(input, name, options));
  const fill = (text: string): string =>
    text.replace(/\$\{input:([^{}]*)\}/g, (all, id: string) => answers.get(id) ?? all);
  const launch = mapStrings(written, fill);

  if (launch.transport === 'stdio') launch.cwd = resolve(source.folder, launch.cwd);
  else {
    const fault = urlFault(launch.url, launch.transport === 'socket');
    if (fault) throw invalid(fault);
  }
  if (launch.transport === 'http' || launch.transport === 'sse') {
    if (headersHelper) {
      const { runHeadersHelper } = await import('./headersHelper.ts');
      const extra = await runHeadersHelper(headersHelper, definition, launch.url, options);
      const replaced = new Set(Object.keys(extra).map((header) => header.toLowerCase()));
      const kept = Object.entries(launch.headers).filter(([header]) => !replaced.has(header.toLowerCase()));
      launch.headers = { ...Object.fromEntries(kept), ...extra };
    }
    // fetch would refuse it too, but with the value in its message.
    const [header] = Object.entries(launch.headers).find(([, value]) => /[^\t -~\x80-\xff]/.test(value.trim())) ?? [];
    if (header) throw invalid(`The header "${header}" has a line break or a character that HTTP does not allow.`);
  }
  for (const { value } of findSecrets(launch)) options.onSecret(value);
  return launch;
}

async function answerTo(input: InputDefinition, server: string, options: ResolveOptions): Promise<string> {
  const { secrets, ask, signal } = options;
  let answer = await abortable(Promise.resolve(secrets.get(input.key)), signal);
  if (answer === undefined || (input.options && !input.options.includes(answer))) {
    answer = ask ? await abortable(ask(input, server, signal), signal) : input.default;
    if (answer === undefined) {
      const message = `${server} needs a value for the input "${input.id}".`;
      throw ask
        ? new PosternError('cancelled', message, 'Start it again and enter one.')
        : new PosternError('invalid_config', message, 'Start it once from a terminal, which asks for the value.');
    }
    if (input.options && !input.options.includes(answer)) {
      const choices = `Choose one of: ${input.options.join(', ')}.`;
      throw new PosternError('invalid_config', `That is not a choice of the input "${input.id}".`, choices);
    }
    if (ask) await secrets.store(input.key, answer);
  }
  if (input.password && answer !== '') options.onSecret(answer);
  else for (const { value } of secretsIn(input.id, answer)) options.onSecret(value);
  return answer;
}
