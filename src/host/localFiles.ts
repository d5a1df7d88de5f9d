import { isObject } from '../base/json.ts';
import { isLoopbackHost } from '../base/loopback.ts';
import { commandsIn } from '../base/workspaceServer.ts';
import { isPossible } from '../policy/locate.ts';
import type { FileChange } from '../records/types.ts';
import type { Judgement } from './judge.ts';

/** The files on this machine that a call may change, and what it is expected to do to them. */
export interface Preview {
  paths: string[];
  changes: FileChange[];
}

const NOTHING: Preview = { paths: [], changes: [] };

/** A path that is sent to another machine names a file there, however much it looks like one of ours. */
export function runsLocally({ server }: Pick<Judgement, 'server'>): boolean {
  const { launch } = server.definition;
  if (!launch || launch.transport === 'stdio') return true;
  // The port may be an input, with which the whole would not parse.
  const url = launch.url.replace(/:\$\{input:[^}]*\}(?=\/|$)/, '');
  return /^unix:/i.test(url) || (URL.canParse(url) && isLoopbackHost(new URL(url).hostname));
}

/** The project's commands that a built-in check runs. Empty for any other tool. */
export function commandsOf({ server, view }: Pick<Judgement, 'server' | 'view'>): string[] {
  return server.isBuiltIn ? commandsIn(view.tool.description) : [];
}

export async function previewOf(judgement: Judgement): Promise<Preview> {
  const { view, facts } = judgement;
  if (view.risk === 'read' || facts.paths.length === 0 || !runsLocally(judgement)) return NOTHING;
  // A check's path is what it tests. Kept, an edit of the user's during the run would be undone as the check's.
  if (commandsOf(judgement).length > 0) return NOTHING;
  const { predictChanges } = await import('../records/undo/predict.ts');
  const args = declaredPart(facts.args, view.tool.inputSchema);
  const changes = await predictChanges(view.tool.name, args, (path) => facts.locate(path).real[0]!);
  return {
    paths: [...new Set(facts.paths.flatMap(({ real, written }) => [...real, ...written]))].filter(isPossible),
    changes: changes.filter(({ path, movedTo }) => isPossible(path) && isPossible(movedTo ?? path)),
  };
}

const COMPOSING = ['allOf', 'anyOf', 'oneOf', '$ref', 'patternProperties'];

/**
 * A value without the fields that its schema does not list. Servers ignore those, so a stray `dryRun` or `edits` would
 * have the preview promise one thing while the server does another.
 */
function declaredPart(value: unknown, schema: unknown): unknown {
  if (!isObject(schema) || COMPOSING.some((keyword) => keyword in schema)) return value;
  if (Array.isArray(value)) return value.map((item) => declaredPart(item, schema.items));
  const { properties } = schema;
  if (!isObject(value) || !isObject(properties) || Object.keys(properties).length === 0) return value;
  const declared = Object.entries(value).filter(([key]) => Object.hasOwn(properties, key));
  return Object.fromEntries(declared.map(([key, item]) => [key, declaredPart(item, properties[key])]));
}
