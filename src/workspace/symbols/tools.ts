import { PAGE } from '../answers.ts';
import type { Folders } from '../folders.ts';
import type { Ripgrep } from '../ripgrep.ts';
import { CURSOR, filled, READS, SCOPE, takes, type WorkspaceTool } from '../tool.ts';
import { findSymbol, type SymbolQuery } from './findSymbol.ts';
import { SymbolIndex } from './symbolIndex.ts';

const DEFAULT_MAP_TOKENS = 2000;

/** The index starts with the first question about symbols, so an agent that never asks one costs nothing. */
export function symbolTools(
  folders: Folders,
  ripgrep: Ripgrep,
  grammars: string,
  isBusy: () => boolean,
): WorkspaceTool[] {
  let started: Promise<SymbolIndex> | undefined;
  const index = (): Promise<SymbolIndex> =>
    (started ??= import('./parse.ts').then(
      ({ Parsers }) => new SymbolIndex(folders, ripgrep, new Parsers(grammars), isBusy),
    ));
  return [
    {
      definition: {
        name: 'repo_map',
        title: 'Map the Repository',
        description: 'An overview to start from: folders, package dependencies, and the most used symbols by file.',
        inputSchema: takes({
          path: SCOPE,
          maxTokens: { type: 'integer', minimum: 200, maximum: 20_000, default: DEFAULT_MAP_TOKENS },
        }),
        annotations: READS,
      },
      searches: true,
      async run({ path, maxTokens = DEFAULT_MAP_TOKENS }: { path?: string; maxTokens?: number }, call) {
        const { repoMap } = await import('../repoMap.ts');
        return repoMap({ folders, ripgrep, index: await index() }, folders.scopes(path), maxTokens, call);
      },
    },
    {
      definition: {
        name: 'search_symbol',
        title: 'Search Symbols',
        description:
          `Finds where a name is defined, then where it is used: the totals by folder, then the best ${PAGE}. ` +
          'Comments and strings are not searched, and uses are matched by name, not by type. ' +
          'Knows TypeScript, JavaScript, Python, Go, Rust, Java, C and C++.',
        inputSchema: takes(
          { query: filled('A name such as parse or Parser.parse, or part of one.', 200), path: SCOPE, cursor: CURSOR },
          'query',
        ),
        annotations: READS,
      },
      searches: true,
      run: async (query: SymbolQuery, call) => findSymbol(folders, await index(), query, call),
    },
  ];
}
