import { PosternError } from '../base/errors.ts';
import { canonicalJson, isObject, type JsonObject } from '../base/json.ts';
import { hasHiddenCharacters } from '../base/text.ts';
import { parseJsonc } from '../config/jsonc.ts';
import { readNamedFile } from '../config/textFile.ts';
import type { Host } from '../host/host.ts';
import { isListFailure } from '../mcp/session/catalog.ts';
import { LISTS } from '../mcp/session/lists.ts';
import type { Catalog } from '../mcp/types.ts';
import { diffCatalogs } from './diff/catalog.ts';
import { listOf } from './diff/forms.ts';
import type { CatalogDiff } from './diff/types.ts';

const VERSION = 1;
const MAX_BYTES = 128 * 1024 * 1024;
const MAKE_ONE = 'Make a snapshot with: postern snapshot SERVER > FILE';

export type Snapshot = Catalog & { version: typeof VERSION; server: string };

/** The server's catalog, masked, and the same from run to run: lists and keys are sorted, and file facts left out. */
export async function takeSnapshot(host: Host, server: string, signal?: AbortSignal): Promise<Snapshot> {
  const catalog = host.redactor.maskValue(await host.servers.start(server, signal));
  // Its items would look removed now, and in a snapshot their later removal would pass.
  const failure = catalog.problems.find(isListFailure);
  if (failure) throw new PosternError('server_error', failure, 'Fix that list first. Doctor shows its frames.');
  const sorted = <Key extends string, Item extends Record<Key, string>>(items: Item[], key: Key): Item[] =>
    items.map((item) => ({ [key]: item[key], ...inOrder(item) })).sort((a, b) => (a[key] < b[key] ? -1 : 1));
  const resources = catalog.resources.map(({ size: _size, annotations: _annotations, ...resource }) => resource);
  return {
    version: VERSION,
    server,
    protocolVersion: catalog.protocolVersion,
    serverInfo: catalog.serverInfo,
    instructions: catalog.instructions,
    capabilities: inOrder(catalog.capabilities),
    tools: sorted(catalog.tools, LISTS.tools.key),
    resources: sorted(resources, LISTS.resources.key),
    resourceTemplates: sorted(catalog.resourceTemplates, LISTS.resourceTemplates.key),
    prompts: sorted(catalog.prompts, LISTS.prompts.key),
    problems: catalog.problems.toSorted(),
  };
}

/** Indented JSON in which what a reader can't see is an escape, so that it is safe to print and reads back the same. */
export function snapshotText(snapshot: Snapshot): string {
  const escape = (unit: string): string => `\\u${unit.charCodeAt(0).toString(16).padStart(4, '0')}`;
  const visible = (character: string): string =>
    hasHiddenCharacters(character) ? character.split('').map(escape).join('') : character;
  return `${JSON.stringify(snapshot, undefined, 2).replace(/[^\n -~]/gu, visible)}\n`;
}

/** What has changed since a file that `snapshot` or `list --json` wrote. `problems` are those of the live catalog. */
export async function diffSince(
  host: Host,
  server: string,
  file: string,
  signal?: AbortSignal,
): Promise<{ diff: CatalogDiff; problems: string[] }> {
  const before = catalogIn(await readNamedFile(file, MAX_BYTES), file, server);
  const now = await takeSnapshot(host, server, signal);
  return { diff: diffCatalogs(host.redactor.maskValue(before), now), problems: now.problems };
}

function catalogIn(text: string, file: string, server: string): Catalog {
  const refuse = (why: string): PosternError => new PosternError('invalid_config', `${file}${why}`, MAKE_ONE);
  const value = parse(text, refuse);
  const listings = [value].flat().filter(isObject);
  const listing = listings.length === 1 ? listings[0] : listings.find((entry) => entry.server === server);
  if (!listing) throw refuse(value === undefined ? ' is empty.' : ` holds no catalog of ${server}.`);
  if (typeof listing.version === 'number' && listing.version > VERSION) {
    throw new PosternError('unsupported', `${file} was written by a newer Postern.`, 'Update Postern to read it.');
  }
  if ('error' in listing || ('problems' in listing && !listing.protocolVersion)) {
    throw refuse(' holds a failure: the server did not start when it was made.');
  }
  if (listOf(listing.problems).some((problem) => typeof problem === 'string' && isListFailure(problem))) {
    throw refuse(' holds a failure: one of the lists could not be read when it was made.');
  }
  if (typeof listing.protocolVersion !== 'string') throw refuse(' is not a snapshot.');
  for (const [list, { key }] of Object.entries(LISTS)) {
    const items = listing[list];
    const at = Array.isArray(items) ? items.findIndex((item) => !isSound(item, key)) : undefined;
    if (at !== -1) throw refuse(` is damaged at "${list}${at === undefined ? '' : `[${at}]`}".`);
  }
  return { ...listing, capabilities: isObject(listing.capabilities) ? listing.capabilities : {} } as Catalog;
}

function isSound(item: unknown, key: string): boolean {
  if (!isObject(item) || typeof item[key] !== 'string') return false;
  const { arguments: named = [] }: JsonObject = item;
  return Array.isArray(named) && named.every(isObject);
}

function parse(text: string, refuse: (why: string) => PosternError): unknown {
  try {
    return JSON.parse(text);
  } catch {
    // The slower reader takes comments, and says on which line a fault is.
    const { value, errors } = parseJsonc(text);
    if (errors[0]) throw refuse(`:${errors[0].line}: ${errors[0].message}`);
    return value;
  }
}

function inOrder<T>(value: T): T {
  return JSON.parse(canonicalJson(value)) as T;
}
