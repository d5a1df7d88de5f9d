import { canonicalJson } from '../../base/json.ts';
import { oneLine } from '../../base/text.ts';
import type { Tool } from '../../mcp/types.ts';
import { breaks, diffSchemas, type Flow } from './schema.ts';
import type { Change } from './types.ts';

/** A change whose subject is known from where it stands. */
export type Aspect = Pick<Change, 'breaking' | 'kind' | 'message'>;

type Hints = NonNullable<Tool['annotations']>;

/** What a client may rely on, with the specification's defaults. A read-only tool keeps the last two by nature. */
const PROMISES: Array<[kept: (hints: Hints) => boolean, withdrawn: string, made: string]> = [
  [(hints) => hints.readOnlyHint === true, 'It is no longer read-only.', 'It is now read-only.'],
  [(hints) => hints.destructiveHint === false, 'It may now destroy data.', 'It no longer destroys data.'],
  [(hints) => hints.idempotentHint === true, 'It is no longer safe to repeat.', 'It is now safe to repeat.'],
];

/** How a tool's definition changed, with what breaks first. It uses nothing of Node, so a page can call it. */
export function diffTool(before: Tool, after: Tool): Change[] {
  const needsTask = ({ execution }: Tool): boolean => execution?.taskSupport === 'required';
  const aspects: Aspect[] = [
    ...hintChanges(before.annotations ?? {}, after.annotations ?? {}),
    ...schemaChanges('input', before.inputSchema, after.inputSchema),
    ...outputChanges(before.outputSchema, after.outputSchema),
    ...detailChanges(before, after, ['title', 'description']),
  ];
  if (needsTask(before) !== needsTask(after)) {
    const message = `It ${needsTask(after) ? 'must now' : 'need no longer'} be called as a task.`;
    aspects.push({ breaking: needsTask(after), kind: 'hint-changed', message });
  }
  return aspects
    .sort((a, b) => Number(b.breaking) - Number(a.breaking))
    .map((aspect) => ({ subject: 'tool', name: after.name, ...aspect }));
}

/** A change as one line of plain text, where its tool is already named. */
export function changeLine({ breaking, message }: Aspect): string {
  return `${breaking ? 'Breaking' : 'Compatible'}: ${message}`;
}

export function detailChanges<T>(before: T, after: T, keys: Array<keyof T & string>): Aspect[] {
  return keys
    .filter((key) => canonicalJson(before[key]) !== canonicalJson(after[key]))
    .map((key) => ({ breaking: false, kind: 'detail-changed', message: `Its "${key}" changed.` }));
}

export function schemaChanges(flow: Flow, before: unknown, after: unknown): Aspect[] {
  return diffSchemas(before, after, flow).map((change) => {
    const field = `${flow === 'input' ? 'argument' : 'output field'} "${oneLine(change.path, 200)}"`;
    const message = `The ${change.path ? field : flow} ${change.phrase}.`;
    return { breaking: breaks(flow, change), kind: change.kind, message };
  });
}

function outputChanges(before: unknown, after: unknown): Aspect[] {
  if (before && after) return schemaChanges('output', before, after);
  if (before) return [{ breaking: true, kind: 'field-removed', message: 'Its output schema is gone.' }];
  return after ? [{ breaking: false, kind: 'field-added', message: 'It now has an output schema.' }] : [];
}

function hintChanges(before: Hints, after: Hints): Aspect[] {
  if (canonicalJson(before) === canonicalJson(after)) return [];
  const changes = PROMISES.slice(0, before.readOnlyHint || after.readOnlyHint ? 1 : undefined)
    .filter(([kept]) => kept(before) !== kept(after))
    .map(([kept, withdrawn, made]) => ({ breaking: kept(before), message: kept(before) ? withdrawn : made }));
  if (changes.length === 0) changes.push({ breaking: false, message: 'Its annotations changed.' });
  return changes.map((change) => ({ ...change, kind: 'hint-changed' }));
}
