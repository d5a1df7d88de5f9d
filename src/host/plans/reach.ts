import { isObject } from '../../base/json.ts';
import { roleOf } from '../../policy/arguments.ts';
import { commandsOf, runsLocally } from '../localFiles.ts';
import type { Server } from '../server.ts';
import type { ToolView } from '../types.ts';
import type { ProposedTool } from './types.ts';

const CHANGED = 'Its definition has changed, so it asks until you accept that.';
const NEW = 'The server added it after you trusted it, and you have not accepted its definition.';

/**
 * A plan's paths are compared with arguments, so they can't hold a tool that works on what no argument names. Such a
 * tool may be in a plan, or no plan could run the tests. The user is told, and the tool is never called confined.
 */
export function describeTool(name: string, server: Server, view: ToolView): ProposedTool {
  const { tool, risk, flags, change } = view;
  const runs = commandsOf({ server, view });
  const warnings = [...flags, ...(change ? [change.before ? CHANGED : NEW] : [])];
  const as = (reach: ProposedTool['reach'], meaning: string): ProposedTool => ({
    name,
    server: server.name,
    tool,
    reach,
    meaning,
    runs,
    warnings,
  });
  if (risk === 'read') return as('read', 'Reads only.');
  if (runs.length > 0) {
    return as(
      'open',
      "Not held to the paths: it runs the project's code, with the plan's edits. That can't be undone.",
    );
  }
  const { properties, required = [] } = tool.inputSchema;
  if (Object.keys(isObject(properties) ? properties : {}).some((key) => roleOf(key) === 'command')) {
    warnings.push(
      'Approving it is like giving the agent a terminal, or all of a database, for as long as the plan lasts.',
    );
    return as('open', "Not held to the paths: it runs whatever the agent writes. That can't be undone.");
  }
  if (!runsLocally({ server })) {
    return as('open', "Not held to the paths: it works on another machine. That can't be undone.");
  }
  if (tool.annotations?.openWorldHint === true) {
    return as(
      'open',
      "Not held to the paths: its server says that it reaches outside this machine. That can't be undone.",
    );
  }
  const roles = required.map(roleOf);
  if (roles.includes('path') || (roles.includes('source') && roles.includes('destination'))) {
    return as(
      'paths',
      `Can ${risk === 'destructive' ? 'overwrite or delete' : 'change'} data. Each call must name files, all in the paths.`,
    );
  }
  return as('open', "Not held to the paths: its calls need not name a file. What else it changes can't be undone.");
}
