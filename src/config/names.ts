import { basename } from 'node:path';
import { digestOf } from '../base/digest.ts';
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
    first.alsoIn.push(server.source);
    if (first.source.scope === server.source.scope) first.toolFilter = narrowest(first.toolFilter, server.toolFilter);
    return false;
  });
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
