import { isObject, type JsonObject } from '../../base/json.ts';
import { Pace } from '../../base/pace.ts';
import { count, oneLine } from '../../base/text.ts';
import { declaredHeaders } from '../http/mirroredHeaders.ts';
import { invalidResult } from './failures.ts';
import type { Requests } from './requests.ts';
import { checkItem } from './shapes.ts';

const MAX_PAGES = 10_000;
const MAX_ITEMS = 100_000;
const MAX_PROBLEMS = 50;

export const LISTS = {
  tools: { method: 'tools/list', type: 'Tool', key: 'name', noun: 'tool', capability: 'tools' },
  prompts: { method: 'prompts/list', type: 'Prompt', key: 'name', noun: 'prompt', capability: 'prompts' },
  resources: { method: 'resources/list', type: 'Resource', key: 'uri', noun: 'resource', capability: 'resources' },
  resourceTemplates: {
    method: 'resources/templates/list',
    type: 'ResourceTemplate',
    key: 'uriTemplate',
    noun: 'resource template',
    capability: 'resources',
  },
} as const;

export type ListName = keyof typeof LISTS;

export interface Listing {
  items: JsonObject[];
  problems: string[];
}

/** Reads every page of a list. A bad item costs only itself. `mirrorsHeaders`: a tool may ask for HTTP headers. */
export async function readList(requests: Requests, list: ListName, mirrorsHeaders: boolean): Promise<Listing> {
  const { method, type, key, noun } = LISTS[list];
  const items: JsonObject[] = [];
  const problems = new Set<string>();
  const seen = new Set<string>();
  const cursors = new Set<unknown>();

  const check = (item: unknown): JsonObject | string => {
    const checked = checkItem(type, item);
    const headers = mirrorsHeaders && list === 'tools' && isObject(checked) && declaredHeaders(checked.inputSchema);
    return typeof headers === 'string' ? `inputSchema: ${oneLine(headers)}` : checked;
  };

  for (let pages = 1, cursor: unknown; ; pages++) {
    const page = await requests.ask(method, cursor === undefined ? undefined : { cursor });
    // Go writes an empty list as `null`.
    const found = page[list] === null ? [] : page[list];
    if (!Array.isArray(found)) throw invalidResult(requests.options.name, method, `${list} is not a list`);
    const known = seen.size;
    const repeated: string[] = [];
    const pace = new Pace();
    for (const [index, item] of found.slice(0, MAX_ITEMS - known).entries()) {
      const name = isObject(item) ? item[key] : undefined;
      const label = typeof name === 'string' ? `"${name}"` : `number ${index + 1} of its page`;
      if (seen.has(label)) {
        repeated.push(label);
        continue;
      }
      seen.add(label);
      const repair = list === 'tools' ? withObjectSchema(item) : undefined;
      const checked = check(repair?.tool ?? item);
      if (typeof checked === 'string') problems.add(`The ${noun} ${oneLine(label)} was left out: ${checked}.`);
      else {
        items.push(checked);
        if (repair)
          problems.add(`The tool ${oneLine(label)} has no ${repair.missing}. It is read as taking an object.`);
      }
      if (pace.isDue) await pace.rest();
    }

    cursor = page.nextCursor ?? undefined;
    const circling = cursors.has(cursor) && seen.size === known;
    if (!circling) {
      for (const label of repeated) problems.add(`The ${noun} ${oneLine(label)} is listed twice. The first is used.`);
    } else if (cursor !== '') {
      // An empty cursor is a real one, but some servers write it for "no more".
      problems.add(`${method} keeps returning the same cursor, so the list ends there and may be incomplete.`);
    }
    const full = seen.size >= MAX_ITEMS || pages >= MAX_PAGES;
    if (full) problems.add(`${method} was cut off at ${count(MAX_ITEMS, noun)} or ${count(MAX_PAGES, 'page')}.`);
    if (cursor === undefined || circling || full) return { items, problems: fewOf([...problems]) };
    cursors.add(cursor);
  }
}

/** Arguments are always an object, so a tool that only fails to say so still works. */
function withObjectSchema(tool: unknown): { tool: JsonObject; missing: string } | undefined {
  if (!isObject(tool)) return undefined;
  const schema = tool.inputSchema ?? {};
  if (!isObject(schema) || (schema.type ?? undefined) !== undefined) return undefined;
  const missing = tool.inputSchema ? 'inputSchema.type' : 'inputSchema';
  return { tool: { ...tool, inputSchema: { ...schema, type: 'object' } }, missing };
}

/** The last one stays, since it is the one that says why a list ended. */
function fewOf(problems: string[]): string[] {
  const extra = problems.length - MAX_PROBLEMS;
  if (extra <= 0) return problems;
  return problems.toSpliced(MAX_PROBLEMS - 1, extra, `${count(extra, 'more problem')} of this list are not shown.`);
}
