import { isDeepStrictEqual } from 'node:util';
import { oneLine } from '../base/text.ts';
import type { Tool } from '../mcp/types.ts';
import type { NamedPath } from './arguments.ts';
import type { CallFacts } from './facts.ts';
import { pinnedPart } from './pins.ts';

/** Each file is compared with each of the plan's paths, and that must not hold up the host. */
const MAX_FILES_IN_A_CALL = 200;
const MAX_FILES_NAMED = 5;

/**
 * How far a plan's paths hold a tool. `read`: it changes nothing. `paths`: each call must name files, all in the plan.
 * `open`: the files that a call names must be in the plan, but it can do more than its arguments name.
 */
export type Reach = 'read' | 'paths' | 'open';

export interface PlannedTool {
  server: string;
  /** The server's launch and the tool's definition, as they were when the user was shown them. */
  launch: string;
  tool: Tool;
  reach: Reach;
}

export type PathTest = (path: NamedPath, call: CallFacts) => boolean;

/** An approved plan, as a decision sees it. */
export interface PlanScope {
  id: string;
  tools: PlannedTool[];
  paths: PathTest[];
  /** Why it allows nothing any more, in plain words. */
  over?: string;
}

export function plannedTool({ tools }: PlanScope, call: CallFacts): PlannedTool | undefined {
  return tools.find(({ server, tool }) => server === call.server && tool.name === call.tool.name);
}

/** Each way in which the call leaves the plan's tools and paths. Empty for a call that keeps to them. */
export function departures(plan: PlanScope, call: CallFacts): string[] {
  const outside = (how: string): string => `Outside the plan: ${how}.`;
  const planned = plannedTool(plan, call);
  const name = oneLine(call.tool.name);
  if (!planned) return [outside(`${name} on ${oneLine(call.server)} is not one of its tools`)];
  if (planned.launch !== call.launch) return [outside(`${oneLine(call.server)} is now started differently`)];
  if (planned.tool !== call.tool && !isDeepStrictEqual(pinnedPart(planned.tool), pinnedPart(call.tool))) {
    return [outside(`the definition of ${name} has changed since the plan was approved`)];
  }
  const files = [...new Map(call.paths.map((path) => [path.text, path])).values()];
  if (files.length === 0 && planned.reach === 'paths') {
    return [outside('this call names no file, so it cannot be held to its paths')];
  }
  if (files.length > MAX_FILES_IN_A_CALL) return [outside(`one call may name at most ${MAX_FILES_IN_A_CALL} files`)];
  const found: string[] = [];
  for (const file of files) {
    if (plan.paths.some((holds) => holds(file, call))) continue;
    if (found.length === MAX_FILES_NAMED) return [...found, outside('more files are not in its paths')];
    found.push(outside(`${describe(file)} is not in its paths`));
  }
  return found;
}

/** A name that looks harmless is of no help to the user, where it is a link or can be read in several ways. */
function describe({ text, real, written }: NamedPath): string {
  const plain = real.length === 1 && real[0] === written[0] && !text.includes('..');
  return oneLine(text, 300) + (plain ? '' : ` (which leads to ${oneLine(real.join(' or '), 600)})`);
}
