import { sep } from 'node:path';
import picomatch from 'picomatch';
import { count } from '../base/text.ts';
import { byPath, offsetOf, PAGE, paged, remoteness, snippet, spread } from './answers.ts';
import type { Folders } from './folders.ts';
import type { Ripgrep } from './ripgrep.ts';
import { CURSOR, filled, READS, SCOPE, takes, text, type WorkspaceTool } from './tool.ts';

interface Filter {
  path?: string;
  glob?: string;
  cursor?: string;
}

const GLOB = text('Only files that match, such as "*.ts" or "src/**/test_*.py".', 200);
const LEFT_OUT = 'Ignored files and files that hold secrets are left out.';
const FILES_PER_PAGE = 100;
/** So many lines, from the best files, are ranked one by one. The rest follow in the order of their files. */
const RANKED_LINES = 1000;
const DECLARES = /\b(class|def|fn|func|function|interface|struct|enum|trait|type|const|let|var)\s+$/;

export function searchTools(folders: Folders, ripgrep: Ripgrep): WorkspaceTool[] {
  return [
    {
      definition: {
        name: 'list_files',
        title: 'List Files',
        description: `Lists files, the shallowest first. ${LEFT_OUT}`,
        inputSchema: takes({ path: SCOPE, glob: GLOB, cursor: CURSOR }),
        annotations: READS,
      },
      searches: true,
      async run({ path, glob, cursor }: Filter, { signal, shows }) {
        const scopes = folders.scopes(path);
        const files = (await ripgrep.files(scopes, undefined, signal))
          .filter(matcher(glob, folders, scopes))
          .filter(shows)
          .map((file) => folders.show(file))
          .map((shown) => ({ path: shown, amount: 1, depth: shown.split('/').length }))
          .sort((a, b) => a.depth - b.depth || byPath(a, b));
        if (files.length === 0) return `No files. ${LEFT_OUT}`;
        const offset = offsetOf(cursor, files.length);
        const rows = files.slice(offset, offset + FILES_PER_PAGE).map((file) => file.path);
        return paged([`${count(files.length, 'file')}.`, spread(files)], rows, offset, files.length);
      },
    },
    {
      definition: {
        name: 'grep_text',
        title: 'Search Text',
        description: `Finds lines of text. Gives the totals by folder, then the best ${PAGE} lines. ${LEFT_OUT}`,
        inputSchema: takes(
          {
            query: filled('The text to find. All in lower case, it matches any case.'),
            regex: { type: 'boolean', description: "Take the query as a regular expression, in ripgrep's syntax." },
            path: SCOPE,
            glob: GLOB,
            cursor: CURSOR,
          },
          'query',
        ),
        annotations: READS,
      },
      searches: true,
      async run({ query, regex, path, glob, cursor }: Filter & { query: string; regex?: boolean }, { signal, shows }) {
        const pattern = ['--smart-case', ...(regex ? ['--crlf'] : ['--fixed-strings']), '--regexp', query];
        const scopes = folders.scopes(path);
        const wanted = matcher(glob, folders, scopes);
        const lower = query.toLowerCase();
        const files = (await ripgrep.matches(scopes, pattern, signal))
          .filter(({ file }) => wanted(file) && shows(file))
          .map(({ file, amount, lines }) => {
            const shown = folders.show(file);
            return {
              path: shown,
              amount,
              lines,
              rank: remoteness(shown) * 2 - Number(shown.toLowerCase().includes(lower)),
            };
          })
          .sort((a, b) => a.rank - b.rank || byPath(a, b));
        const total = files.reduce((sum, { amount }) => sum + amount, 0);
        if (total === 0) {
          const hint = !regex && /[|\\^$*[]/.test(query) ? ' The query was taken as plain text: see "regex".' : '';
          return `No matches.${hint} ${LEFT_OUT} So are binary files.`;
        }
        const offset = offsetOf(cursor, total);
        const head = [`${count(total, 'matching line')} in ${count(files.length, 'file')}.`, spread(files)];
        return paged(head, bestLines(files, query, offset), offset, total);
      },
    },
  ];
}

/** Not ripgrep's own `--glob`, which would bring ignored files back. It may start at `path` or at a workspace folder. */
function matcher(glob: string | undefined, folders: Folders, scopes: string[]): (file: string) => boolean {
  if (!glob) return () => true;
  const pattern = glob.replace(/^(!(?!\())?(\.\/)?/, '').replace(/\/$/, '/**');
  const negated = /^!(?!\()/.test(glob);
  const matches = picomatch(pattern || '**', { dot: true, basename: !pattern.includes('/') });
  const bases = [...new Set([...folders.roots, ...scopes])].filter((base) => base !== folders.first);
  const from = (base: string, file: string): boolean =>
    file.startsWith(base + sep) && matches(file.slice(base.length + 1).replaceAll(sep, '/'));
  return (file) => negated !== (matches(folders.show(file)) || bases.some((base) => from(base, file)));
}

function bestLines(
  files: Array<{ path: string; lines: Buffer; rank: number }>,
  query: string,
  offset: number,
): string[] {
  const found: Array<{ path: string; line: string; rank: number }> = [];
  for (const { path, lines, rank } of files) {
    const wanted = Math.max(RANKED_LINES, offset + PAGE) - found.length;
    if (wanted === 0) break;
    for (const [nth, line] of lines.toString().split('\n', wanted).entries()) {
      const declares = DECLARES.test(line.slice(0, Math.max(0, line.indexOf(query))));
      // One file with many matches should not fill the page.
      found.push({ path, line, rank: rank + (declares ? -3 : Math.min(5, Math.floor(nth / 3))) });
    }
  }
  const ranked = found.slice(0, RANKED_LINES).sort((a, b) => a.rank - b.rank);
  return [...ranked, ...found.slice(RANKED_LINES)].slice(offset, offset + PAGE).map(({ path, line }) => {
    const colon = line.indexOf(':');
    return `${path}:${line.slice(0, colon)}: ${snippet(line.slice(colon + 1), query)}`;
  });
}
