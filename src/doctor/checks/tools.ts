import { Pace } from '../../base/pace.ts';
import { count } from '../../base/text.ts';
import { declaredHeaders } from '../../mcp/http/mirroredHeaders.ts';
import type { Tool } from '../../mcp/types.ts';
import { estimateToolTokens } from '../../records/capture/tokens.ts';
import type { Greeting } from '../handshake.ts';
import type { DoctorRule } from '../rules.ts';
import type { Observation } from '../types.ts';
import { objectOf } from '../visit.ts';
import type { Listed } from './lists.ts';
import { SchemaChecker, unportableParts } from './schemas.ts';

const PORTABLE_NAME = /^[\w-]{1,64}$/;
const MANY_TOOLS = 128;
const COSTLY_TOOL = 2000;
const COSTLY_SERVER = 15_000;
const NAMES_SHOWN = 5;

/** What is wrong with the definitions, and about how many tokens they cost a model. */
export async function checkTools(
  listed: Listed[],
  { revision, modern }: Greeting,
): Promise<{ observations: Observation[]; tokens: number }> {
  const observations: Observation[] = [];
  const note = (rule: DoctorRule, message: string, { item, frames }: Listed): void =>
    void observations.push({ rule, message, frames, part: item });
  const schemas = new SchemaChecker(revision);
  const pace = new Pace();
  let tokens = 0;

  for (const entry of listed) {
    const tool = entry.item as Tool;
    const { name, inputSchema, outputSchema } = tool;
    if (!PORTABLE_NAME.test(name)) note('unportable-name', `Model APIs refuse the tool name "${name}".`, entry);
    const headers = modern && declaredHeaders(inputSchema);
    const faults = {
      input: schemas.faultIn(inputSchema) ?? (typeof headers === 'string' ? headers : undefined),
      output: outputSchema && schemas.faultIn(outputSchema),
    };
    for (const [side, fault] of Object.entries(faults)) {
      if (fault) note('invalid-schema', `The ${side} schema of "${name}" is not valid: ${fault}.`, entry);
    }
    for (const part of unportableParts(inputSchema)) {
      note('unportable-schema', `The input schema of "${name}" ${part}.`, entry);
    }
    const cost = estimateToolTokens(tool);
    if (cost > COSTLY_TOOL) note('token-cost', `The tool "${name}" costs about ${count(cost, 'token')}.`, entry);
    tokens += cost;
    if (pace.isDue) await pace.rest();
  }

  // These are habits, so each is one finding however many tools share it.
  const lacking = (rule: DoctorRule, what: string, lacks: (tool: Tool) => boolean): void => {
    const found = listed.filter(({ item }) => lacks(item as Tool));
    const names = found.slice(0, NAMES_SHOWN).map(({ item }) => JSON.stringify(item.name));
    const subject = `${count(found.length, 'tool')} ${found.length === 1 ? 'has' : 'have'}`;
    if (found[0]) note(rule, `${subject} ${what}: ${names.join(', ')}${found[NAMES_SHOWN] ? ', …' : '.'}`, found[0]);
  };
  lacking('missing-description', 'no description', ({ description }) => !description?.trim());
  lacking('missing-description', 'an argument with no description', hasBareArgument);
  // Annotations came in 2025-03-26.
  if (revision > '2024-11-05') lacking('missing-annotations', 'no hint of what it may change', lacksHints);
  if (listed[0] && (tokens > COSTLY_SERVER || listed.length > MANY_TOOLS)) {
    const limit = listed.length > MANY_TOOLS ? ` Some agents stop at ${MANY_TOOLS} tools.` : '';
    const message = `Its ${count(listed.length, 'tool')} cost about ${count(tokens, 'token')}.${limit}`;
    observations.push({ rule: 'token-cost', message, frames: listed[0].frames });
  }
  return { observations, tokens };
}

function hasBareArgument({ inputSchema }: Tool): boolean {
  return Object.values(inputSchema.properties ?? {})
    .map(objectOf)
    .some(({ description, $ref }) => !description && !$ref);
}

function lacksHints({ annotations }: Tool): boolean {
  return annotations?.readOnlyHint === undefined && annotations?.destructiveHint === undefined;
}
