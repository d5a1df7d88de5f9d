import { RISKS } from '../../../webview/ui/risks.ts';
import { isObject } from '../../base/json.ts';
import { mapInSlices } from '../../base/pace.ts';
import { count } from '../../base/text.ts';
import { countChanges } from '../../host/newTools.ts';
import type { ToolView } from '../../host/types.ts';
import type { Catalog, Prompt, Resource, ResourceTemplate } from '../../mcp/types.ts';
import { WARNING } from '../colors.ts';
import { ranges, type Row, Tooltip } from '../rows.ts';
import { formatTokens, tokenCost } from './tokenCost.ts';

/** The groups under a server. */
export async function catalogRows(server: string, catalog: Catalog, tools: ToolView[]): Promise<Row[]> {
  const rows = [
    tools.length > 0 && (await toolsRow(tools)),
    group('Resources', 'files', catalog.resources, (resource) => resourceRow(server, resource)),
    group('Resource Templates', 'symbol-snippet', catalog.resourceTemplates, (item) => templateRow(server, item)),
    group('Prompts', 'comment-discussion', catalog.prompts, (prompt) => promptRow(server, prompt)),
  ].filter((row) => row !== false);
  return rows.length > 0 ? rows : [{ label: 'It offers no tools, resources or prompts.', icon: 'info' }];
}

/** Tools that need the user's attention, gathered where a long list can't hide them. */
export async function attentionRows(server: string, tools: ToolView[]): Promise<Row[]> {
  const changed = tools.filter((view) => view.change);
  const flagged = (await mapInSlices(tools, (view) => (view.flags.length > 0 ? [view] : []))).flat();
  const rows: Row[] = [];
  if (changed.length > 0) {
    const watched = changed[0]?.change?.watched;
    const subject = countChanges(changed.map(({ change }) => change));
    const asks = watched ? '' : ', and always asks';
    rows.push({
      label: watched ? `Offer ${subject} to agents…` : `Review ${subject}…`,
      icon: 'diff',
      color: watched ? undefined : WARNING,
      command: ['postern.reviewToolChanges', { server }],
      tooltip: () =>
        new Tooltip().text(
          `Until you accept it, a changed tool is hidden from agents${asks}. A new one is offered without its description.`,
        ),
    });
  }
  const suspicious = group('Suspicious Tools', 'warning', flagged, toolRow);
  if (suspicious) rows.push({ ...suspicious, color: WARNING });
  return rows;
}

export function group<T>(label: string, icon: string, items: T[], toRow: (item: T) => Row): Row | false {
  const description = items.length.toLocaleString('en-US');
  return items.length > 0 && { label, icon, description, children: () => ranges(items, toRow) };
}

async function toolsRow(tools: ToolView[]): Promise<Row> {
  const offered = tools.filter((view) => !view.switchedOff && !view.change).map((view) => view.tool);
  const total = tools.length.toLocaleString('en-US');
  const amount = offered.length === tools.length ? total : `${offered.length.toLocaleString('en-US')} of ${total}`;
  return {
    label: 'Tools',
    icon: 'tools',
    description: `${amount} · ${formatTokens(await tokenCost(offered))}`,
    expanded: tools.length <= 30,
    children: () => ranges(tools, toolRow),
    tooltip: () =>
      new Tooltip()
        .text(`${count(offered.length, 'tool')} of ${total} offered to agents.`)
        .text('The tokens are an estimate of what their names, descriptions and schemas add to each model request.'),
  };
}

export function toolNotes({ change, flags, switchedOff }: ToolView): string[] {
  const notes = [
    flags.length > 0 && 'suspicious',
    change && (change.before ? 'changed' : 'new'),
    switchedOff && 'hidden from agents',
  ];
  return notes.filter((note) => typeof note === 'string');
}

function toolRow(view: ToolView): Row & { server: string; tool: string } {
  const { server, tool, change, flags, switchedOff } = view;
  const { icon, color, text } = RISKS[view.risk];
  const target = { server, tool: tool.name };
  const alarming = change && !change.watched;
  return {
    ...target,
    label: tool.name,
    description: toolNotes(view).join(' · '),
    icon: flags.length > 0 ? 'warning' : alarming ? 'diff' : icon,
    color: flags.length > 0 || alarming ? WARNING : switchedOff ? 'disabledForeground' : color,
    spoken: text,
    context: `tool ${switchedOff ? 'hidden' : 'offered'}${change ? ' changed' : ''}`,
    command: ['postern.openTool', target],
    tooltip: () => toolTooltip(view),
  };
}

function toolTooltip({ tool, risk, flags, change }: ToolView): Tooltip {
  const tooltip = new Tooltip().title(tool.title ?? tool.name, RISKS[risk].text);
  for (const flag of flags) tooltip.text(`⚠ ${flag}`);
  if (change?.before) tooltip.text('⚠ Its definition has changed since you accepted it.');
  else if (change) tooltip.text('⚠ The server added it after you trusted it.');
  const { properties, required } = tool.inputSchema;
  const names = isObject(properties) ? Object.keys(properties) : [];
  const parameters = names.map((name) => (Array.isArray(required) && required.includes(name) ? name : `${name}?`));
  return tooltip.text(tool.description).code(`${tool.name}(${parameters.join(', ')})`);
}

function resourceRow(
  server: string,
  { name, title, uri, mimeType, description }: Resource,
): Row & { server: string; uri: string } {
  return {
    server,
    uri,
    label: title || name || uri,
    description: mimeType,
    icon: /^(image|audio|video)\//.test(mimeType ?? '') ? 'file-media' : 'file',
    context: 'resource',
    command: ['postern.openResource', { server, uri }],
    tooltip: () =>
      new Tooltip()
        .title(title || name || uri, mimeType)
        .text(description)
        .code(uri),
  };
}

function templateRow(
  server: string,
  { name, title, uriTemplate, description }: ResourceTemplate,
): Row & { server: string; uriTemplate: string } {
  return {
    server,
    uriTemplate,
    label: title || name || uriTemplate,
    description: uriTemplate,
    icon: 'symbol-snippet',
    context: 'template',
    command: ['postern.openTemplate', { server, uriTemplate }],
    tooltip: () =>
      new Tooltip()
        .title(title || name || uriTemplate)
        .text(description)
        .code(uriTemplate),
  };
}

function promptRow(
  server: string,
  { name, title, description, arguments: parameters = [] }: Prompt,
): Row & { server: string; prompt: string } {
  const names = parameters.map((parameter) => `${parameter.name}${parameter.required ? '' : '?'}`);
  return {
    server,
    prompt: name,
    label: name,
    icon: 'comment',
    context: 'prompt',
    command: ['postern.openPrompt', { server, prompt: name }],
    tooltip: () =>
      new Tooltip()
        .title(title || name)
        .text(description)
        .code(`${name}(${names.join(', ')})`),
  };
}
