import { basename } from 'node:path';
import { isDeepStrictEqual } from 'node:util';
import { digestOf } from '../base/digest.ts';
import { DEFAULT_TIMEOUT_MS } from './definition.ts';
import { POSTERN } from './dialects.ts';
import { hasRelativePath } from './relativePaths.ts';
import type { ServerDefinition, ServerSource } from './types.ts';

/** Folds the same launch in several files into the first. `found` is in order of precedence. */
export function mergeCopies(found: ServerDefinition[]): ServerDefinition[] {
  const byLaunch = new Map<string, ServerDefinition[]>();
  const usersOwn = new Map<string, ServerDefinition[]>();
  return found.filter((server) => {
    if (server.problems.length > 0) return true;
    const same = byLaunch.get(server.fingerprint) ?? [];
    const { folderless } = server;
    const elsewhere = (folderless && usersOwn.get(folderless)) || [];
    const copies = [...same, ...elsewhere.filter((own) => runsAlike(own, server))];
    // Two names in one file, or a name in a file of ours, were chosen on purpose, and rules may be written for each.
    const first =
      copies.find(({ name }) => name === server.name) ??
      copies.find(
        ({ source, alsoIn }) =>
          server.source.host !== POSTERN.id && ![source, ...alsoIn].some(({ file }) => file === server.source.file),
      );
    if (!first) {
      byLaunch.set(server.fingerprint, [...same, server]);
      if (folderless && server.source.scope === 'user') usersOwn.set(folderless, [...elsewhere, server]);
      return true;
    }
    absorb(first, server);
    return false;
  });
}

/** A copy may take tools away, as a workspace's policy may, and can give none back. */
function absorb(server: ServerDefinition, copy: ServerDefinition): void {
  const { source } = copy;
  if (server.source.scope === 'user' && source.scope === 'workspace') {
    // Within a scope the first entry says whether it is on, so that one which was retired in another host stays harmless.
    const leads = server.alsoIn.every(({ scope }) => scope === 'user');
    if (leads && copy.disabled) Object.assign(server, { disabled: true, disabledBy: source });
    server.usersToolFilter ??= server.toolFilter;
  }
  server.alsoIn.push(source);
  server.toolFilter = narrowest(server.toolFilter, copy.toolFilter);
  server.secrets = [...new Set([...server.secrets, ...copy.secrets])];
  if (server.timeoutMs === DEFAULT_TIMEOUT_MS) server.timeoutMs = Math.max(server.timeoutMs, copy.timeoutMs);
  // These make a server do more, which is not for a copy to decide.
  for (const key of ['watch', 'retry', 'outbox'] as const) {
    if ([copy[key] ?? []].flat().length === 0 || isDeepStrictEqual(copy[key], server[key])) continue;
    const message = `"${key}" is not used, since ${server.source.file} has the same server. Set it there, or rename this entry.`;
    server.warnings.push({ file: source.file, line: source.line, message });
  }
}

/** Whether two launches that differ only in their default folder do the same. */
function runsAlike({ launch, source }: ServerDefinition, other: ServerDefinition): boolean {
  return launch?.transport === 'stdio' && !hasRelativePath(launch, [source.folder, other.source.folder]);
}

type ToolFilter = ServerDefinition['toolFilter'];

function narrowest(a: ToolFilter, b: ToolFilter): ToolFilter {
  const only = a.only?.filter((tool) => b.only?.includes(tool) ?? true) ?? b.only;
  const except = (a.except ?? b.except) && [...new Set([...(a.except ?? []), ...(b.except ?? [])])];
  return { ...(only && { only }), ...(except && { except }) };
}

/**
 * Makes names unique. Rules are written by name, so the tiers claim theirs in turn: nothing in a later tier can
 * change what a server of an earlier one is called.
 */
export function assignNames(tiers: ServerDefinition[][]): ServerDefinition[] {
  const holders = new Map<string, ServerSource>();
  const claim = (name: string, { source }: ServerDefinition): boolean =>
    !holders.has(name) && holders.set(name, source).has(name);
  for (const tier of tiers) {
    for (const server of tier.filter((candidate) => !claim(candidate.name, candidate))) {
      const { name, source } = server;
      let distinct = `${name}-${suffix(source, holders.get(name))}`;
      for (let length = 6; !claim(distinct, server); length++) {
        distinct = `${name}-${digestOf([source.file, source.path, length]).slice(0, 6)}`;
      }
      server.name = distinct;
    }
  }
  return tiers.flat();
}

function suffix(source: ServerSource, holder: ServerSource | undefined): string {
  if (holder?.scope === 'workspace' && holder.folder !== source.folder) return basename(source.folder);
  return source.host === POSTERN.id ? 'workspace' : source.host;
}
