import * as vscode from 'vscode';
import { ANTHROPIC, endpointOf } from '../../agent/models/endpoint.ts';
import { keyFor, keyName } from '../../agent/models/keys.ts';
import type { ModelSettings } from '../../agent/types.ts';
import { PosternError } from '../../base/errors.ts';
import type { Host } from '../../host/host.ts';
import { plainLabel, plainMessage } from '../notify.ts';
import { offeredModels } from './offered.ts';
import { SavedModels } from './saved.ts';

type Api = NonNullable<ModelSettings['api']>;

const STARTS = {
  openai: { title: 'OpenAI-Compatible Endpoint', url: 'http://localhost:11434/v1' },
  anthropic: { title: 'Anthropic', url: `${ANTHROPIC}/v1` },
};

/** Asks for an endpoint's address, key, model and window. Nothing is kept unless every step is answered. */
export async function askEndpoint(host: Host, api: Api, old?: ModelSettings): Promise<ModelSettings> {
  const { title, url: usual } = STARTS[api];
  const { env, secrets, home } = host.options;
  const at = (url: string): ModelSettings => ({ api, url, model: 'any' });
  const typedUrl = await ask(
    { title, value: old?.url ?? usual, prompt: 'The base URL. Tasks, and what tools return, are sent there.' },
    (url) => endpointOf(at(url)),
  );
  const endpoint = endpointOf(at(typedUrl));
  const { url, origin } = endpoint;
  const { key, typed, keyVariable } = await askKey(
    host,
    title,
    at(url),
    old?.url === url ? old.keyVariable : undefined,
  );
  if (key) host.redactor.add(key);

  const listing = {
    location: vscode.ProgressLocation.Notification,
    title: plainMessage(`Asking ${origin} for its models`),
  };
  const model = await askModel(
    title,
    await vscode.window.withProgress(listing, () => offeredModels(endpoint, key, env)),
    old?.model,
  );
  const sized = (tokens: string): ModelSettings => ({
    ...old,
    api,
    url,
    model,
    keyVariable,
    contextTokens: Number(tokens.replace(/[,_\s]/g, '').replace(/k$/i, '000')),
  });
  const settings = sized(
    await ask(
      {
        title,
        value: String(old?.contextTokens ?? endpoint.contextTokens),
        prompt: "The model's context window in tokens, as its server is set up.",
      },
      (tokens) => endpointOf(sized(tokens)),
    ),
  );

  if (typed) await secrets.store(keyName(url), typed);
  await new SavedModels(home).replace(old, settings);
  if (old) await forgetUnusedKey(host, old);
  return settings;
}

export async function removeEndpoint(host: Host, settings: ModelSettings): Promise<void> {
  await new SavedModels(host.options.home).replace(settings, undefined);
  await forgetUnusedKey(host, settings);
}

async function forgetUnusedKey({ options: { home, secrets } }: Host, { url }: ModelSettings): Promise<void> {
  const { endpoints } = new SavedModels(home).read();
  if (!endpoints.some((other) => keyName(other.url) === keyName(url))) await secrets.delete(keyName(url));
}

async function askKey(
  { options }: Host,
  title: string,
  settings: ModelSettings,
  lastVariable: string | undefined,
): Promise<{ key?: string; typed?: string; keyVariable?: string }> {
  const known = await keyFor(settings, options).catch(() => undefined);
  const source = (await options.secrets.get(keyName(settings.url))) ? 'from secret storage' : 'from the environment';
  const asIs = known ? { label: 'Use the Key for This Address', description: source } : { label: 'No Key' };
  const enter = { label: 'Enter a Key…', description: "kept in the editor's secret storage" };
  const variable = { label: 'Use an Environment Variable…', description: plainLabel(lastVariable ?? '') };
  const usual = known || settings.url.startsWith('http:') ? [asIs, enter] : [enter, asIs];
  const { origin } = new URL(settings.url);
  const placeHolder = `The API key for ${origin}`;
  const items = lastVariable ? [variable, ...usual] : [...usual, variable];
  const way = answered(await vscode.window.showQuickPick(items, { title, placeHolder, ignoreFocusOut: true }));
  if (way === asIs) return { key: known };

  if (way === variable) {
    const named = (keyVariable: string): Promise<string | undefined> => keyFor({ ...settings, keyVariable }, options);
    const prompt = "The variable's name. It must be set where the editor starts.";
    const keyVariable = await ask({ title, prompt, value: lastVariable }, named);
    return { key: await named(keyVariable), keyVariable };
  }
  const prompt = plainMessage(`The API key. It is sent only to ${origin}.`);
  // It is judged by the code that will later send it.
  const check = (key: string): unknown => keyFor({ ...settings, keyVariable: 'key' }, { ...options, env: { key } });
  const typed = await ask({ title, prompt, password: true }, check);
  return { key: typed, typed };
}

async function askModel(
  title: string,
  { names, problem }: Awaited<ReturnType<typeof offeredModels>>,
  last: string | undefined,
): Promise<string> {
  if (names.length > 0) {
    const sorted = names.toSorted((a, b) => Number(b === last) - Number(a === last));
    const items = [...sorted.map((name) => ({ label: plainLabel(name), name })), { label: 'Another…', name: '' }];
    const options = { title, placeHolder: 'The model. The agent needs one that can call tools.', ignoreFocusOut: true };
    const { name } = answered(await vscode.window.showQuickPick(items, options));
    if (name) return name;
  }
  return ask({ title, value: last, prompt: plainMessage(`${problem ?? ''} Type the model's name.`) }, () => undefined);
}

/** The box stays open for as long as `check` throws. */
async function ask(options: vscode.InputBoxOptions, check: (text: string) => unknown): Promise<string> {
  const validateInput = async (text: string): Promise<string | undefined> => {
    if (!text.trim()) return 'Type an answer, or press Escape to cancel.';
    try {
      await check(text.trim());
      return undefined;
    } catch (error) {
      const { message, suggestion } = PosternError.from(error);
      return plainMessage(`${message} ${suggestion}`);
    }
  };
  return answered(await vscode.window.showInputBox({ ...options, validateInput, ignoreFocusOut: true })).trim();
}

function answered<T>(answer: T | undefined): T {
  if (answer === undefined) throw new PosternError('cancelled', 'No model was added.', 'Choose a model again.');
  return answer;
}
