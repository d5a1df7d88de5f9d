import { isObject, type JsonObject } from '../../base/json.ts';
import { Pace } from '../../base/pace.ts';
import { count, formatDuration } from '../../base/text.ts';
import type { WireEvent } from '../../base/wire.ts';
import { METHOD_NOT_FOUND } from '../../mcp/session/failures.ts';
import { LISTS, type ListName } from '../../mcp/session/lists.ts';
import { checkItem } from '../../mcp/session/shapes.ts';
import { howItWent, type Outcome, type Visit } from '../visit.ts';

const SLOW_MS = 1000;
const MAX_PAGES = 10_000;
const MAX_ITEMS = 100_000;

/** A well-formed item, and the frame that it came in. */
export interface Listed {
  item: JsonObject;
  frames: WireEvent[];
}

export interface Walk {
  name: ListName;
  items: Listed[];
  /** The first page came. */
  works: boolean;
  paged: boolean;
  ms: number;
}

/** Reads every page of a declared list, for at most `limitMs`. */
export async function walkList(visit: Visit, name: ListName, limitMs: number): Promise<Walk> {
  const { method, noun, capability } = LISTS[name];
  const pages: Outcome[] = [];
  const cursors = new Set<unknown>();
  let ms = 0;
  let total = 0;
  let cut = false;
  for (let cursor: unknown; !cut; cut = ms > limitMs || pages.length >= MAX_PAGES || total > MAX_ITEMS) {
    const page = await visit.ask(method, { params: cursor === undefined ? undefined : { cursor }, waitMs: limitMs });
    ms += page.ms;
    // Servers with resources often have no templates, and clients expect that.
    if (name === 'resourceTemplates' && page.error?.code === METHOD_NOT_FOUND) break;
    if (!page.result) {
      const which = pages.length > 0 ? `page ${pages.length + 1} of ${method}` : method;
      visit.note('missing-capability', `It declares "${capability}", but ${which} ${howItWent(page)}`, page);
      break;
    }
    cursor = page.result.nextCursor ?? undefined;
    if (cursors.has(cursor)) {
      visit.note('paging-loop', `${method} gives the cursor ${JSON.stringify(cursor)} a second time.`, page);
      break;
    }
    pages.push(page);
    total += itemsOf(page, name).length;
    if (typeof cursor !== 'string') break;
    cursors.add(cursor);
  }

  const last = pages.at(-1);
  const size = `${count(total, noun)} on ${count(pages.length, 'page')}`;
  if (last && cut) visit.note('slow-list', `${method} had not ended after ${size}. The rest was not checked.`, last);
  else if (last && ms > SLOW_MS) visit.note('slow-list', `${method} took ${formatDuration(ms)} for ${size}.`, last);
  return { name, items: await soundItems(visit, name, pages), works: pages.length > 0, paged: cursors.size > 0, ms };
}

export function itemsOf({ result }: Outcome, name: ListName): unknown[] {
  return Array.isArray(result?.[name]) ? result[name] : [];
}

async function soundItems(visit: Visit, name: ListName, pages: Outcome[]): Promise<Listed[]> {
  const { type, key, noun } = LISTS[name];
  const listed = new Map<unknown, Listed>();
  const pace = new Pace();
  for (const page of pages) {
    const frames = page.frames.slice(-1);
    for (const raw of itemsOf(page, name)) {
      const item = checkItem(type, raw);
      const label = isObject(raw) && typeof raw[key] === 'string' ? `The ${noun} "${raw[key]}"` : `A ${noun}`;
      if (typeof item === 'string') {
        const message = `${label} is malformed, and many clients then drop the whole list: ${item}.`;
        visit.observations.push({ rule: 'schema-violation', message, frames, part: raw });
      } else if (!listed.has(item[key])) listed.set(item[key], { item, frames });
      else if (key === 'name') {
        visit.observations.push({ rule: 'duplicate-name', message: `${label} is listed twice.`, frames, part: raw });
      }
      if (pace.isDue) await pace.rest();
    }
  }
  return [...listed.values()];
}
