import { readdirSync } from 'node:fs';
import { join } from 'node:path';
import { pathToFileURL } from 'node:url';
import type { Prompt, Resource } from '@modelcontextprotocol/server';
import { PosternError } from '../base/errors.ts';
import { isFolder } from '../base/realPath.ts';
import { oneLine } from '../base/text.ts';
import type { Folders } from './folders.ts';
import { diff } from './git.ts';
import { numberedLines, readIfThere } from './read.ts';
import { SHOWS_ALL } from './tool.ts';

const README = /^readme(\.(md|markdown|rst|txt|adoc))?$/i;
const CONVENTIONS =
  /^((agents|claude|contributing|conventions|style(_?guide)?|copilot-instructions)\.(md|rst)|\.editorconfig|\.cursorrules)$/i;

/** The README and the coding conventions, each with its text. */
export function guidesOf(folders: Folders): Array<{ resource: Resource; text: string; conventions: boolean }> {
  return folders.roots.flatMap((root) =>
    [root, join(root, '.github'), join(root, 'docs')].filter(isFolder).flatMap((folder) =>
      readdirSync(folder)
        .sort()
        .flatMap((name) => {
          const conventions = CONVENTIONS.test(name);
          const file = join(folder, name);
          const text = conventions || (folder === root && README.test(name)) ? readIfThere(folders, file) : undefined;
          if (text === undefined) return [];
          const resource = {
            uri: root === folders.first ? `workspace:///${folders.show(file)}` : pathToFileURL(file).href,
            name: folders.show(file),
            description: conventions ? "The project's coding conventions." : "The project's README.",
            mimeType: /\.(md|markdown)$/i.test(name) ? 'text/markdown' : 'text/plain',
          };
          return [{ resource, text, conventions }];
        }),
    ),
  );
}

export const PROMPTS: Prompt[] = [
  {
    name: 'review_change',
    title: 'Review a Change',
    description: 'Review the uncommitted changes, or those since a branch or commit.',
    arguments: [{ name: 'base', description: 'The branch, tag or commit to compare with.' }],
  },
  {
    name: 'write_tests',
    title: 'Write Tests',
    description: "Write tests for a file, in the project's own style.",
    arguments: [{ name: 'path', description: 'The file to test, relative to the workspace.', required: true }],
  },
];

export async function promptText(
  folders: Folders,
  name: string,
  { base, path }: Record<string, string>,
  signal: AbortSignal,
): Promise<string> {
  const names = guidesOf(folders).flatMap(({ resource, conventions }) => (conventions ? [resource.name] : []));
  const conventions = names.length > 0 ? ` The project's conventions are in ${names.join(', ')}.` : '';
  if (name === 'review_change') {
    const task =
      'Review this change. Look first for wrong results, lost data and security faults, then for missing tests. ' +
      'Read the code around each hunk and its callers before you judge it. Give each finding with its file and ' +
      `line, the most serious first, and change nothing.${conventions}`;
    return `${task}\n\nFrom git_diff:\n${await diff(folders, { base }, { signal, shows: SHOWS_ALL })}`;
  }
  if (name !== 'write_tests')
    throw new PosternError('not_found', `There is no prompt "${oneLine(name)}".`, 'List the prompts.');
  // A prompt is not a tool call, so nobody would be asked about a secret file.
  if (!path || folders.hides(folders.resolve(path))) {
    throw new PosternError('invalid_arguments', '"path" must name a source file.', 'Give the file to test.');
  }
  const task =
    'Write tests for this file. Find the tests nearest to it, and follow their framework and style. Cover what ' +
    'callers rely on, the edge cases and the failures. Add them with apply_patch and run them with run_test_case. ' +
    `If a test shows a fault, report it and keep the test as it is.${conventions}`;
  return `${task}\n\n${numberedLines(folders, path)}`;
}
