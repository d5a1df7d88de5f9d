import { PosternError } from '../base/errors.ts';
import type { Resource, ResourceTemplate } from '../mcp/types.ts';
import type { OfferedServer } from './directory.ts';

const QUALIFIED = /^postern:\/\/([^/]+)\/(.*)$/s;

export interface ResourceRoute {
  server: string;
  /** The URI or template as the server knows it. */
  uri: string;
}

/**
 * A URI is passed on as it is, so that the links in results keep working.
 * Only one that several servers share is qualified, as `postern://SERVER/URI`.
 */
export function listedResources(servers: OfferedServer[]): Resource[] {
  return qualify(servers, 'uri', ({ catalog }) => catalog.resources);
}

export function listedTemplates(servers: OfferedServer[]): ResourceTemplate[] {
  return qualify(servers, 'uriTemplate', ({ catalog }) => catalog.resourceTemplates);
}

function qualify<K extends string, T extends Record<K, string>>(
  servers: OfferedServer[],
  key: K,
  itemsOf: (server: OfferedServer) => T[],
): T[] {
  const uses = new Map<string, number>();
  for (const item of servers.flatMap(itemsOf)) uses.set(item[key], (uses.get(item[key]) ?? 0) + 1);
  return servers.flatMap((server) =>
    itemsOf(server).map((item) =>
      uses.get(item[key]) === 1 ? item : { ...item, [key]: qualified(server, item[key]) },
    ),
  );
}

function qualified({ name }: OfferedServer, uri: string): string {
  return `postern://${encodeURIComponent(name)}/${uri}`;
}

/** Finds the server for a URI or a template. `linkedBy` is the server whose result last linked to it. */
export function routeResource(servers: OfferedServer[], uri: string, linkedBy?: string): ResourceRoute {
  const [, prefix, inner] = QUALIFIED.exec(uri) ?? [];
  const named = servers.find(({ name }) => encodeURIComponent(name) === prefix);
  if (named) return { server: named.name, uri: inner! };

  const fit = ({ name, catalog }: OfferedServer): number => {
    if (name === linkedBy) return Number.MAX_SAFE_INTEGER;
    const { resources, resourceTemplates } = catalog;
    if (resources.some((item) => item.uri === uri) || resourceTemplates.some((item) => item.uriTemplate === uri)) {
      return uri.length + 1;
    }
    const stems = resourceTemplates.map(({ uriTemplate }) => uriTemplate.split('{')[0]!);
    return Math.max(0, ...stems.filter((stem) => uri.startsWith(stem)).map((stem) => stem.length));
  };
  const fits = servers.map(fit);
  const best = servers.filter((_server, index) => fits[index]! > 0 && fits[index] === Math.max(...fits));
  if (best.length === 1) return { server: best[0]!.name, uri };
  throw best.length === 0
    ? new PosternError('not_found', `No server offers the resource ${uri}.`, 'List the resources and their templates.')
    : new PosternError(
        'not_found',
        `Several servers offer ${uri}.`,
        `Use one of: ${best.map((server) => qualified(server, uri)).join(', ')}`,
      );
}
