import { join, resolve, sep } from 'node:path';
import { type Dialect, DIALECTS, POSTERN } from './dialects.ts';
import type { Places } from './places.ts';
import type { ServerSource } from './types.ts';

/** One place where servers may be listed. */
export interface Source extends Pick<ServerSource, 'file' | 'scope' | 'folder'> {
  dialect: Dialect;
  /** The keys that lead to the servers. */
  path: string[];
}

export function userFile(home: string): string {
  return join(home, 'mcp.json');
}

export function workspaceFile(folder: string): string {
  return join(folder, '.postern', 'mcp.json');
}

/** Every source, in the order in which they claim names: what only the user can write comes first. */
export function listSources(places: Places, folders: string[], switchedOff: string[]): Source[] {
  const dialects = DIALECTS.filter((dialect) => dialect === POSTERN || !switchedOff.includes(dialect.id));
  const own = dialects.flatMap((dialect) =>
    [...new Set(dialect.userFiles(places))].map((file): Source => ({
      dialect,
      file,
      scope: 'user',
      folder: places.user,
      path: [dialect.key],
    })),
  );
  // These are in the user's file but run in the workspace, which can plant what they run.
  const projects = own.flatMap((source) =>
    folders.flatMap((folder) =>
      (source.dialect.projectPaths?.(folder) ?? []).map((path): Source => ({
        ...source,
        scope: 'workspace',
        folder,
        path: [...path, source.dialect.key],
      })),
    ),
  );
  const shared = folders.flatMap((folder) =>
    dialects.flatMap((dialect) =>
      dialect.workspaceFiles.map((file): Source => ({
        dialect,
        file: join(folder, file),
        scope: 'workspace',
        folder,
        path: [dialect.key],
      })),
    ),
  );
  // With the home folder open as the workspace, the same file is found twice.
  return [...own, ...projects, ...shared.filter(({ file }) => !own.some((source) => source.file === file))];
}

/** The dialect that a file's path gives away, if any. */
export function dialectOfPath(file: string, places: Places): Dialect | undefined {
  return DIALECTS.find(
    (dialect) =>
      dialect.workspaceFiles.some((name) => file.endsWith(sep + join(name))) ||
      dialect.userFiles(places).some((known) => resolve(known) === file),
  );
}
