import * as vscode from 'vscode';
import type { TaskInput } from '../../agent/types.ts';
import { PosternError } from '../../base/errors.ts';
import { isObject } from '../../base/json.ts';
import { count } from '../../base/text.ts';
import type { Host } from '../../host/host.ts';
import type { Catalog } from '../../mcp/types.ts';
import { plainLabel, plainMessage } from '../notify.ts';
import { answerOf } from '../quickPick.ts';
import { findTarget, notOffered } from '../runner/targets.ts';
import { expandTemplate } from '../runner/template.ts';
import { isUsable } from '../servers/status.ts';

export type Resource = NonNullable<TaskInput['resources']>[number];
export type Prompt = NonNullable<TaskInput['prompt']>;

/** Only this many are sent to the list, so that each keystroke costs the same however many there are. */
const SHOWN = 100;

interface Offer {
  label: string;
  detail?: string;
  /** As the Servers view has it on a row. */
  address: Record<string, string>;
}

/** The resource or template of a row in the Servers view, or else one that the user picks. */
export async function askResource(host: Host, row: unknown): Promise<Resource | undefined> {
  const { server, uri, uriTemplate } = isAddress(row) ? row : ((await pick(host, 'resource', resourcesIn)) ?? {});
  if (typeof server !== 'string') return undefined;
  if (typeof uri === 'string') return { server, uri };
  if (typeof uriTemplate !== 'string') return undefined;
  const values = await askArguments(host, { kind: 'template', server, name: uriTemplate });
  return values && { server, uri: expandTemplate(uriTemplate, values) };
}

export async function askPrompt(host: Host, row: unknown): Promise<Prompt | undefined> {
  const { server, prompt: name } = isAddress(row) ? row : ((await pick(host, 'prompt', promptsIn)) ?? {});
  if (typeof server !== 'string' || typeof name !== 'string') return undefined;
  const args = await askArguments(host, { kind: 'prompt', server, name });
  return args && { server, name, args };
}

function isAddress(row: unknown): row is Record<string, unknown> {
  return isObject(row) && typeof row.server === 'string';
}

function resourcesIn({ resources, resourceTemplates }: Catalog): Offer[] {
  return [
    ...resources.map(({ name, title, uri }) => ({ label: title || name || uri, detail: uri, address: { uri } })),
    ...resourceTemplates.map(({ name, title, uriTemplate }) => ({
      label: `${title || name || uriTemplate}…`,
      detail: uriTemplate,
      address: { uriTemplate },
    })),
  ];
}

function promptsIn({ prompts }: Catalog): Offer[] {
  return prompts.map(({ name, description }) => ({ label: name, detail: description, address: { prompt: name } }));
}

async function pick(
  host: Host,
  noun: string,
  offersIn: (catalog: Catalog) => Offer[],
): Promise<Record<string, unknown> | undefined> {
  const servers = host.servers.list().filter(isUsable);
  const offers = servers.flatMap(({ name: server, catalog }) =>
    (catalog ? offersIn(catalog) : []).map((offer) => ({ ...offer, server })),
  );
  const starts = servers
    .filter(({ catalog }) => !catalog)
    .map(({ name }) => ({ start: name, label: `$(play) ${plainLabel(`Start ${name} to list its ${noun}s`)}` }));
  if (offers.length + starts.length === 0) {
    throw new PosternError('not_found', `No server offers a ${noun}.`, 'Add one that does in the Servers view.');
  }

  const picker = vscode.window.createQuickPick<vscode.QuickPickItem & { start?: string; address?: Offer['address'] }>();
  const show = (): void => {
    const words = picker.value.toLowerCase().split(/\s+/);
    const found = offers.filter(({ server, label, detail = '' }) => {
      const text = `${server} ${label} ${detail}`.toLowerCase();
      return words.every((word) => text.includes(word));
    });
    picker.title = found.length > SHOWN ? `${SHOWN} of ${count(found.length, noun)}. Type to narrow.` : undefined;
    const items = found.slice(0, SHOWN).map(({ server, label, detail = '', address }) => ({
      address: { ...address, server },
      label: plainLabel(label),
      description: plainLabel(server),
      detail: plainLabel(detail),
      alwaysShow: true,
    }));
    picker.items = [...items, ...starts];
  };
  picker.placeholder = `Choose a ${noun} for the agent`;
  picker.onDidChangeValue(show);
  show();
  const { start, address } = (await answerOf(picker))?.item ?? {};
  if (start === undefined) return address;
  const started = await vscode.commands.executeCommand('postern.startServer', { server: start });
  return started ? pick(host, noun, offersIn) : undefined;
}

async function askArguments(
  host: Host,
  address: Parameters<typeof findTarget>[1],
): Promise<Record<string, string> | undefined> {
  const target = findTarget(host, address);
  if (!target) throw notOffered(address);
  const { properties, required } = target.subject.schema as {
    properties: Record<string, { description?: string }>;
    required: string[];
  };
  const values: Array<[string, string]> = [];
  for (const [name, { description }] of Object.entries(properties)) {
    const needed = required.includes(name);
    const value = await vscode.window.showInputBox({
      title: plainLabel(address.name),
      prompt: plainMessage(`${name}${needed ? '' : ' (optional)'}${description ? `: ${description}` : ''}`),
      ignoreFocusOut: true,
      validateInput: (text) => (needed && !text ? plainMessage(`${name} is required.`) : undefined),
    });
    if (value === undefined) return undefined;
    if (value) values.push([name, value]);
  }
  return Object.fromEntries(values);
}
