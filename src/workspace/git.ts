import { devNull } from 'node:os';
import { join, relative } from 'node:path';
import { PosternError } from '../base/errors.ts';
import { count, oneLine } from '../base/text.ts';
import { fitting, offsetOf, PAGE, paged, spread } from './answers.ts';
import type { Folders } from './folders.ts';
import { NO_SUBMODULES, Repository } from './repository.ts';
import { CURSOR, filled, READS, SCOPE, takes, text, type Search, type WorkspaceTool } from './tool.ts';

interface DiffRequest {
  path?: string;
  base?: string;
  staged?: boolean;
  cursor?: string;
}

const CHANGES_PER_PAGE = 100;
const STATES: Record<string, string> = { M: 'modified', A: 'added', D: 'deleted', T: 'type changed' };
const DIFF = ['diff', '--no-ext-diff', '--no-textconv', '--no-color', '--relative', '--submodule=short', NO_SUBMODULES];

export function gitTools(folders: Folders): WorkspaceTool[] {
  const folder = text('With several workspace folders: which one. By default the first.', 4096);
  return [
    {
      definition: {
        name: 'create_branch',
        title: 'Create Branch',
        description: 'Creates a Git branch at the current commit and switches to it. No file changes.',
        inputSchema: takes(
          { name: filled('The new branch.', 200), ...(folders.roots.length > 1 && { folder }) },
          'name',
        ),
        annotations: { readOnlyHint: false, destructiveHint: false, openWorldHint: false },
      },
      async run({ name, folder: path }: { name: string; folder?: string }, { signal }) {
        const { repository } = await open(folders, path, signal);
        const valid = await repository.git('check-ref-format', `refs/heads/${name}`).then(
          () => !name.startsWith('-') && name !== '@',
          () => false,
        );
        if (!valid) {
          const message = `"${oneLine(name)}" is not a valid branch name.`;
          throw new PosternError('invalid_arguments', message, 'Use a name such as fix/empty-list.');
        }
        await repository.git('switch', '--no-track', `--create=${name}`);
        return `Created the branch ${name}, and switched to it.`;
      },
    },
    {
      definition: {
        name: 'git_status',
        title: 'Git Status',
        description: 'Gives the current branch, and the files that are changed, staged or untracked.',
        inputSchema: takes({ path: SCOPE, cursor: CURSOR }),
        annotations: READS,
      },
      searches: true,
      run: (request: DiffRequest, call) => status(folders, request, call),
    },
    {
      definition: {
        name: 'git_diff',
        title: 'Git Diff',
        description: 'Gives the changes since the last commit as a unified diff. Files that hold secrets are left out.',
        inputSchema: takes({
          path: SCOPE,
          base: text('Compare with this branch, tag or commit instead.', 200),
          staged: { type: 'boolean', description: 'Only what is staged.' },
          cursor: CURSOR,
        }),
        annotations: READS,
      },
      searches: true,
      run: (request: DiffRequest, call) => diff(folders, request, call),
    },
  ];
}

async function open(
  folders: Folders,
  path: string | undefined,
  signal: AbortSignal,
): Promise<{ repository: Repository; pathspec: string }> {
  const real = path ? folders.resolve(path) : folders.first;
  const root = folders.rootOf(real)!;
  return {
    repository: await Repository.open(root, signal),
    pathspec: real === root ? '.' : `:(literal)${relative(root, real)}`,
  };
}

async function status(folders: Folders, { path, cursor }: DiffRequest, { signal, shows }: Search): Promise<string> {
  const { repository, pathspec } = await open(folders, path, signal);
  const options = ['--porcelain', '-z', '--branch', '--untracked-files=all', '--no-renames', NO_SUBMODULES];
  const [branch = '', ...entries] = (await repository.git('status', ...options, '--', pathspec))
    .split('\0')
    .slice(0, -1);
  const head = `Branch: ${branch.slice(3)}`;
  const files = entries.flatMap((entry) => {
    const file = join(repository.top, entry.slice(3));
    return shows(file) ? { path: folders.show(file), state: stateOf(entry.slice(0, 2)), amount: 1 } : [];
  });
  if (files.length === 0) return `${head}\nNo changes.`;
  const offset = offsetOf(cursor, files.length);
  const rows = files.slice(offset, offset + CHANGES_PER_PAGE).map((file) => `${file.path}: ${file.state}`);
  return paged([head, `${count(files.length, 'changed file')}.`, spread(files)], rows, offset, files.length);
}

function stateOf(code: string): string {
  if (code === '??') return 'untracked';
  if (/U|AA|DD/.test(code)) return 'in conflict';
  const [staged, unstaged] = [STATES[code[0]!], STATES[code[1]!]];
  return [staged && `${staged} (staged)`, unstaged].filter(Boolean).join(', ');
}

export async function diff(
  folders: Folders,
  { path, base, staged, cursor }: DiffRequest,
  { signal, shows }: Search,
): Promise<string> {
  const { repository, pathspec } = await open(folders, path, signal);
  const commit = await repository.commit(base || 'HEAD');
  if (base && !commit) {
    throw new PosternError('not_found', `"${oneLine(base)}" is not a commit.`, 'Give one branch, tag or commit id.');
  }
  // Before the first commit, everything is new.
  const since = commit ?? (await repository.git('hash-object', '-t', 'tree', devNull)).trim();
  const command = [...DIFF, '--src-prefix=a/', '--dst-prefix=b/', ...(staged ? ['--cached'] : []), since];
  const [counts, others] = await Promise.all([
    repository.git(...command, '--numstat', '-z', '--no-renames', '--', pathspec),
    staged ? '' : repository.git('ls-files', '--others', '--exclude-standard', '-z', '--', pathspec),
  ]);
  const changed = [...counts.matchAll(/([\d-]+)\t([\d-]+)\t([^\0]+)\0/g)].map(([, plus, minus, name = '']) => {
    const file = join(repository.folder, name);
    const [added, removed] = [Number(plus) || 0, Number(minus) || 0];
    const [withheld, secret] = [!shows(file), folders.hides(file)];
    return { name, path: folders.show(file), withheld, secret, added, removed, amount: added + removed };
  });
  const files = changed.filter(({ withheld, secret }) => !withheld && !secret);
  const hidden = changed.filter(({ withheld, secret }) => withheld || secret);
  const untracked = others
    .split('\0')
    .slice(0, -1)
    .map((name) => join(repository.folder, name))
    .filter(shows)
    .map((file) => folders.show(file));
  const notes = [
    ...note(
      'Left out, because they hold secrets',
      hidden.filter(({ withheld }) => !withheld).map((file) => file.path),
    ),
    ...note('Untracked, so not in the diff', untracked),
  ];
  if (files.length === 0) return ['No changes.', ...notes].join('\n');

  const exclusions = hidden.map(({ name }) => exclusionOf(name));
  const output = await repository.git(...command, '--numstat', '-z', '--patch', '--', pathspec, ...exclusions);
  const [listing = ''] = output.split('\0\0', 1);
  const listed = new Set(files.map(({ name }) => name));
  const names = listing.split('\0').map((entry) => entry.replace(/^[\d-]+\t[\d-]+\t/, ''));
  // A file that was first changed between the two runs has not been judged.
  if (names.some((name) => name && !listed.has(name))) {
    throw new PosternError('check_failed', 'Files changed while the diff was made.', 'Call again.');
  }
  const lines = output
    .slice(listing.length + 2)
    .split('\n')
    .slice(0, -1);
  const sum = (key: 'added' | 'removed'): number => files.reduce((total, file) => total + file[key], 0);
  const head = [
    `${count(files.length, 'changed file')}, +${sum('added')} -${sum('removed')}.`,
    spread(files),
    ...notes,
  ];
  const offset = offsetOf(cursor, lines.length);
  return paged(head, fitting(lines.slice(offset)), offset, lines.length);
}

/** Bytes of a name that are not UTF-8 can't be given back to Git, so a wildcard stands for them. */
function exclusionOf(name: string): string {
  if (!name.includes('\ufffd')) return `:(exclude,literal)${name}`;
  return `:(exclude,glob)${name.replace(/[\\*?[]/g, '\\$&').replace(/\ufffd+/g, '*')}`;
}

function note(label: string, paths: string[]): string[] {
  const rest = paths.length > PAGE ? ` and ${paths.length - PAGE} more` : '';
  return paths.length > 0 ? [`${label}: ${paths.slice(0, PAGE).join(', ')}${rest}`] : [];
}
