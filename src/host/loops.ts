import { sha256 } from '../base/digest.ts';
import { PosternError } from '../base/errors.ts';
import { isObject, type JsonObject } from '../base/json.ts';
import { realPath } from '../base/realPath.ts';
import type { ConfigOptions } from '../config/types.ts';
import type { Catalog } from '../mcp/types.ts';
import { MAX_HOPS } from './context.ts';

/** The experimental capability by which a Postern gateway gives its id. */
export const GATEWAY_CAPABILITY = 'postern/gateway';
/** In the `_meta` of a listed item: the gateways that it was fetched through. */
export const VIA_META = 'postern/via';
/** In a server's environment: a mark for each config on the way to it. */
export const VIA_VARIABLE = 'POSTERN_VIA';
const MAX_NESTED_HOSTS = 8;

type Place = Pick<ConfigOptions, 'home' | 'folders' | 'configFile' | 'env'>;

export function loopError(cause: string): PosternError {
  const suggestion = "Do not retry. Remove the entry that leads back to this gateway from the servers' config.";
  return new PosternError('loop_detected', cause, suggestion);
}

export function gatewayIdOf({ experimental }: Catalog['capabilities']): string | undefined {
  const id: unknown = experimental?.[GATEWAY_CAPABILITY]?.id;
  return typeof id === 'string' ? id : undefined;
}

/** What a server that this host starts finds in `POSTERN_VIA`. */
export function marksOf(place: Place): string {
  return [...inheritedMarks(place), markOf(place)].join(',');
}

/** Each new process has an id of its own, so a gateway that starts itself can be known only by its config. */
export function checkNotNested(place: Place): void {
  const marks = inheritedMarks(place);
  if (marks.length >= MAX_NESTED_HOSTS) throw loopError(`${MAX_NESTED_HOSTS} gateways have started one another.`);
  if (marks.length === 0 || !marks.includes(markOf(place))) return;
  throw loopError('This gateway is one of its own servers, so it would start itself without end.');
}

function inheritedMarks({ env }: Place): string[] {
  return env[VIA_VARIABLE]?.split(',').filter(Boolean) ?? [];
}

function markOf({ home, folders: [folder], configFile = folder }: Place): string {
  return sha256(`${realPath(home)}\0${configFile && realPath(configFile)}`).slice(0, 16);
}

/**
 * Another gateway's catalog, less what it got from this host. Two gateways that list each other would otherwise
 * offer each other's offers again, and their lists would never stop growing.
 */
export function withoutEchoes(catalog: Catalog, ownId: string): Catalog {
  const source = gatewayIdOf(catalog.capabilities);
  if (source === undefined) return catalog;
  const fresh = <T extends { _meta?: JsonObject }>(items: T[]): T[] =>
    items.flatMap((item) => {
      const given = isObject(item._meta) ? item._meta[VIA_META] : undefined;
      const via = [...(Array.isArray(given) ? (given as unknown[]) : []), source];
      return via.includes(ownId) || via.length > MAX_HOPS ? [] : { ...item, _meta: { ...item._meta, [VIA_META]: via } };
    });
  return {
    ...catalog,
    tools: fresh(catalog.tools),
    prompts: fresh(catalog.prompts),
    resources: fresh(catalog.resources),
    resourceTemplates: fresh(catalog.resourceTemplates),
  };
}
