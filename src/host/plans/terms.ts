import { PosternError } from '../../base/errors.ts';
import { isWithin } from '../../base/realPath.ts';
import { oneLine } from '../../base/text.ts';
import type { Places } from '../../policy/facts.ts';
import { liesWithin, plainPath, startsOf } from '../../policy/planPaths.ts';
import { PLAN_LIMITS } from './limits.ts';
import type { PlanTerms } from './types.ts';

type Anchors = Pick<Places, 'folders' | 'userHome'>;

function invalid(message: string, suggestion: string): PosternError {
  return new PosternError('invalid_arguments', message, suggestion);
}

/** Terms within the limits, with each tool and path once and each path plain. */
export function plainTerms({ tools, paths, calls, minutes }: PlanTerms, places: Anchors): PlanTerms {
  const amounts = { tools: tools.length, paths: paths.length, calls, minutes };
  for (const [name, amount] of Object.entries(amounts) as Array<[keyof typeof amounts, number]>) {
    const least = name === 'paths' ? 0 : 1;
    if (Number.isInteger(amount) && amount >= least && amount <= PLAN_LIMITS[name]) continue;
    throw invalid(`A plan takes from ${least} to ${PLAN_LIMITS[name]} ${name}.`, `Give another number of ${name}.`);
  }
  if (paths.some((path) => path.length > PLAN_LIMITS.text)) {
    throw invalid(`A plan's path may have at most ${PLAN_LIMITS.text} characters.`, 'Name a folder above it.');
  }
  const plain = [...new Set(paths.map((path) => plainPath(path, places)))];
  if (plain.filter((path) => path.includes('*')).length > PLAN_LIMITS.globs) {
    throw invalid(`A plan takes at most ${PLAN_LIMITS.globs} paths with "*".`, 'Name folders in their place.');
  }
  return { tools: [...new Set(tools)], paths: plain, calls, minutes };
}

/** The user's terms, if they allow nothing that the proposal did not ask for. */
export function narrowed(proposed: PlanTerms, given: PlanTerms, places: Anchors): PlanTerms {
  const terms = plainTerms(given, places);
  const tool = terms.tools.find((name) => !proposed.tools.includes(name));
  const path = terms.paths.find((inner) => !proposed.paths.some((outer) => liesWithin(inner, outer, places)));
  const wider =
    (tool !== undefined && `the tool ${oneLine(tool)}`) ||
    (path !== undefined && `the path "${oneLine(path, 300)}"`) ||
    (terms.calls > proposed.calls && `more than ${proposed.calls} calls`) ||
    (terms.minutes > proposed.minutes && `more than ${proposed.minutes} minutes`);
  if (!wider) return terms;
  throw invalid(`The agent did not ask for ${wider}.`, 'To offer something else, send a counter-proposal.');
}

export function pathWarnings(paths: string[], places: Anchors): string[] {
  const isInside = (start: string): boolean => places.folders.some((folder) => isWithin(start, folder));
  return paths.flatMap((path) => {
    const outside = startsOf(path, places).filter((start) => !isInside(start));
    if (outside.length === 0) return [];
    const holdsHome = outside.some((start) => isWithin(places.userHome, start));
    return [`${oneLine(path, 300)} is outside the workspace${holdsHome ? ', and holds your whole home folder' : ''}.`];
  });
}
