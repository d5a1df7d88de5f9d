import { existsSync, readdirSync } from 'node:fs';
import { join } from 'node:path';
import { revealHidden } from '../../base/text.ts';
import type { CheckKind, OwnChecks } from '../../base/workspaceServer.ts';
import type { Folders } from '../folders.ts';
import { readIfThere } from '../read.ts';
import type { CheckCommand, Checks, ProjectFiles } from './command.ts';
import { withScripts } from './npm.ts';
import { TOOLCHAINS } from './toolchains.ts';

/** One command that a check tool can run. */
export interface Offer extends CheckCommand {
  /** What a call names it by. */
  project: string;
  folder: string;
}

const MAX_SUBFOLDERS = 50;
const NOT_PROJECTS = /^(\.|node_modules$|vendor$|third_party$|venv$|target$|dist$|build$)/;

/** Finds the commands afresh: the user's own, else those of a folder's manifests, else those one level down. */
export function findOffers(folders: Folders, own: Map<string, OwnChecks>): (kind: CheckKind) => Offer[] {
  const projectsIn = (folder: string): Array<{ folder: string; toolchain: string; checks: Checks }> => {
    const files = filesOf(folders, folder);
    return Object.entries(TOOLCHAINS)
      .map(([toolchain, find]) => ({ folder, toolchain, checks: find(files) }))
      .filter(({ checks }) => Object.values(checks).some(Boolean));
  };
  const roots = folders.roots.map((root) => {
    const top = projectsIn(root);
    return { root, projects: top.length > 0 ? top : subfolders(folders, root).flatMap(projectsIn) };
  });
  return (kind) =>
    roots.flatMap(({ root, projects }): Offer[] => {
      const words = own.get(root)?.[kind];
      if (words) return [{ ...withScripts(words, filesOf(folders, root)), project: folders.show(root), folder: root }];
      return projects.flatMap(({ folder, toolchain, checks }) => {
        const project = folder === folders.first ? toolchain : `${toolchain}:${folders.show(folder)}`;
        return checks[kind] ? [{ ...checks[kind], project, folder }] : [];
      });
    });
}

function filesOf(folders: Folders, folder: string): ProjectFiles {
  return {
    read: (name) => readIfThere(folders, join(folder, name)),
    has: (name) => existsSync(join(folder, name)),
    folders: (name) => foldersIn(folders, join(folder, name)),
  };
}

function subfolders(folders: Folders, root: string): string[] {
  return foldersIn(folders, root)
    .filter((name) => !NOT_PROJECTS.test(name))
    .slice(0, MAX_SUBFOLDERS)
    .map((name) => join(root, name));
}

function foldersIn(folders: Folders, folder: string): string[] {
  try {
    const entries = readdirSync(folders.resolve(folder), { withFileTypes: true });
    return entries.flatMap((entry) => (entry.isDirectory() ? entry.name : [])).sort();
  } catch {
    return [];
  }
}

/** All that an offer will run, as lines in which a manifest's text can hide nothing and fake no line. */
export function describeOffer(folders: Folders, offer: Offer, named: boolean): string[] {
  const { words, env = {}, everywhere = [], behind = [], project, folder } = offer;
  const settings = Object.entries(env).map(([name, value]) => `${name}=${value}`);
  const where = folder === folders.first ? '' : ` in ${folders.show(folder)}`;
  return [
    `${named ? `Project "${project}" runs` : 'Runs'}${where}: ${commandLine([...settings, ...words])}`,
    ...(everywhere.length > 0 ? [`With no path: ${commandLine(everywhere)}`] : []),
    ...behind.map((line) => `From ${line}`),
  ].map((line) => revealHidden(line).replace(/\r?\n/g, '⟨U+000A⟩'));
}

export function commandLine(words: string[]): string {
  return words.map((word) => (/^[^\s"']+$/.test(word) ? word : JSON.stringify(word))).join(' ');
}
