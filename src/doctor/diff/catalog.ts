import { isObject } from '../../base/json.ts';
import { count, oneLine } from '../../base/text.ts';
import type { Catalog, Prompt } from '../../mcp/types.ts';
import { detailChanges, diffTool, schemaChanges, type Aspect } from './tool.ts';
import type { CatalogDiff, Change } from './types.ts';

const RESOURCE_DETAILS = ['name', 'title', 'description', 'mimeType'] as const;
/** These capabilities offer nothing but their members, and some SDKs send them empty. */
const CONTAINERS = new Set(['experimental', 'extensions']);

/** What changed between two catalogs of one server. Mask both first, or neither. */
export function diffCatalogs(before: Catalog, after: Catalog): CatalogDiff {
  const changes = [
    ...diffList('tool', 'name', before.tools, after.tools, diffTool),
    ...diffList('prompt', 'name', before.prompts, after.prompts, (was, is) => [
      ...schemaChanges('input', argumentsSchema(was), argumentsSchema(is)),
      ...detailChanges(was, is, ['title', 'description']),
    ]),
    ...diffList('resource', 'uri', before.resources, after.resources, (was, is) =>
      detailChanges(was, is, [...RESOURCE_DETAILS]),
    ),
    ...diffList('resource template', 'uriTemplate', before.resourceTemplates, after.resourceTemplates, (was, is) =>
      detailChanges(was, is, [...RESOURCE_DETAILS]),
    ),
    ...[...capabilityChanges(before, after), ...detailChanges(before, after, ['protocolVersion', 'instructions'])].map(
      (aspect): Change => ({ subject: 'server', name: '', ...aspect }),
    ),
  ];
  return {
    breaking: changes.filter(({ breaking }) => breaking),
    compatible: changes.filter(({ breaking }) => !breaking),
  };
}

/** Such as "1 breaking change, 2 compatible changes". */
export function diffSummary({ breaking, compatible }: CatalogDiff): string {
  if (breaking.length + compatible.length === 0) return 'No changes';
  return `${count(breaking.length, 'breaking change')}, ${count(compatible.length, 'compatible change')}`;
}

/** The whole diff as plain text. */
export function diffReport(diff: CatalogDiff): string {
  const section = (title: string, changes: Change[]): string => {
    const lines = changes.map(({ subject, name, message }) => `  ${oneLine(`${subject} ${name}`)}: ${message}\n`);
    return lines.length > 0 ? `${title}\n${lines.join('')}\n` : '';
  };
  return `${section('Breaking', diff.breaking)}${section('Compatible', diff.compatible)}${diffSummary(diff)}.`;
}

function diffList<Key extends string, Item extends Record<Key, string>>(
  subject: Change['subject'],
  key: Key,
  before: Item[],
  after: Item[],
  compare: (before: Item, after: Item) => Aspect[],
): Change[] {
  const byKey = (items: Item[]): Map<string, Item> => new Map(items.map((item) => [item[key], item]));
  const [old, current] = [byKey(before), byKey(after)];
  return [...new Set([...old.keys(), ...current.keys()])].sort().flatMap((name): Change[] => {
    const [was, is] = [old.get(name), current.get(name)];
    if (!is) return [{ subject, name, breaking: true, kind: 'removed', message: 'It was removed.' }];
    if (!was) return [{ subject, name, breaking: false, kind: 'added', message: 'It was added.' }];
    return compare(was, is).map((aspect) => ({ subject, name, ...aspect }));
  });
}

function argumentsSchema(prompt: Prompt): object {
  const named = prompt.arguments ?? [];
  return {
    type: 'object',
    properties: Object.fromEntries(named.map(({ name, description }) => [name, { type: 'string', description }])),
    required: named.flatMap(({ name, required }) => (required ? name : [])).sort(),
  };
}

function capabilityChanges(before: Catalog, after: Catalog): Aspect[] {
  const namesOf = ({ capabilities }: Catalog): string[] =>
    Object.entries(capabilities).flatMap(([name, settings]) => [
      ...(CONTAINERS.has(name) ? [] : [name]),
      ...Object.entries(isObject(settings) ? settings : {}).flatMap(([key, on]) => (on ? `${name}.${key}` : [])),
    ]);
  const [was, is] = [namesOf(before), namesOf(after)];
  const only = (names: string[], others: string[]): string[] =>
    names.filter((name) => !others.includes(name)).map((name) => `the capability "${oneLine(name)}"`);
  return [
    ...only(was, is).map((name): Aspect => ({ breaking: true, kind: 'removed', message: `It has lost ${name}.` })),
    ...only(is, was).map((name): Aspect => ({ breaking: false, kind: 'added', message: `It has gained ${name}.` })),
  ];
}
