import { PosternError } from '../base/errors.ts';
import { oneLine } from '../base/text.ts';
import type { Catalog, Tool } from '../mcp/types.ts';
import { didYouMean } from './suggest.ts';

const INCOMPLETE = /^(?:The tools could not be (?:listed|refreshed)|tools\/list (?:keeps returning|was cut off))/;

/** Why the server may have tools that its catalog lacks. */
export function gapInTools({ problems }: Catalog): string | undefined {
  return problems.find((problem) => INCOMPLETE.test(problem));
}

/** Only a whole list can show that there is no such tool. */
export function missingTool(server: string, tool: string, catalog: Catalog | undefined): PosternError {
  const leftOut = `The tool ${oneLine(`"${tool}"`)} was left out`;
  const cause = catalog && (catalog.problems.find((problem) => problem.startsWith(leftOut)) ?? gapInTools(catalog));
  if (cause) {
    return new PosternError(
      'invalid_result',
      `${JSON.stringify(tool)} can't be called, because of a fault in the tool list of ${server}. ${cause}`,
      "Look at the server's log and restart it, or report this to its author.",
    );
  }
  return new PosternError(
    'unknown_tool',
    `${server} has no tool named ${JSON.stringify(tool)}.`,
    didYouMean(tool, catalog?.tools.map(({ name }) => name) ?? []) ?? 'It offers no tools.',
  );
}

/** A name in `disabledTools` that seems meant for a tool which is still offered. Another may be of a later version. */
export function nearMisses(disabled: string[], offered: Tool[], server: string): string[] {
  const plain = (name: string): string => name.toLowerCase().replace(/[\s_.-]/g, '');
  const written = new Map(disabled.map((name) => [plain(name), name]));
  return offered.flatMap(({ name }) => {
    const near = written.get(plain(name)) ?? written.get(plain(server + name));
    return near ? [`"${oneLine(near)}" in "disabledTools" does not switch off the tool "${oneLine(name)}".`] : [];
  });
}
