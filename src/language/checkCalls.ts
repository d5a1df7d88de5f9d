import type { Diagnostic } from 'vscode-languageserver/node';
import callsSchema from '../../media/schemas/calls.schema.json' with { type: 'json' };
import { messageOf } from '../base/errors.ts';
import { isObject, type JsonObject, valueAt } from '../base/json.ts';
import { describeFields } from '../base/schema.ts';
import { oneLine } from '../base/text.ts';
import type { JsonPath } from '../config/jsonc.ts';
import { segmentsOf } from '../config/jsoncFaults.ts';
import { parseCalls } from '../doctor/savedCalls/read.ts';
import { hasVariables, SECRET_PREFIX, secretName } from '../doctor/savedCalls/variables.ts';
import { didYouMean } from '../host/suggest.ts';
import { inputValidator } from '../host/tools.ts';
import type { Tool } from '../mcp/types.ts';
import { MASK, Redactor } from '../records/redactor.ts';
import type { Knowledge } from './knowledge.ts';
import { diagnostic, ERROR, type Finding, type Source, WARNING } from './source.ts';
import { stringsIn } from './strings.ts';

type Placed = Omit<Finding, 'severity'> & { path: JsonPath; part?: 'key' };

export async function checkCalls(source: Source, knowledge: Knowledge): Promise<Diagnostic[]> {
  const { problems } = (await source.fits(callsSchema))
    ? await parseCalls(source.own.file, source.text)
    : { problems: [] };
  const found = problems.map(({ line, message }) =>
    diagnostic(source.lineRange(line), { code: 'unusable-expectation', severity: ERROR, message }),
  );
  const redactor = new Redactor();
  for (const [path, call] of source.entries('calls')) {
    const server = knowledge.named(call.server);
    // The author may have changed the server since it last ran.
    const stale = server && server.state !== 'running';
    for (const { path: below, part, code, message } of await misfitsOf(call, knowledge)) {
      const range = source.rangeOf([...path, ...below], part);
      const told = stale ? `${message} (As ${server.name} was when it last ran.)` : message;
      found.push(diagnostic(range, { code, severity: stale ? WARNING : ERROR, message: told }));
    }
    for (const [at, text] of stringsIn(call.args, [...path, 'args'])) {
      const secret = secretIn(redactor, String(at.findLast((step) => typeof step === 'string')), text);
      if (secret) found.push(diagnostic(source.rangeOf(at), secret));
    }
  }
  return found;
}

async function misfitsOf(call: JsonObject, knowledge: Knowledge): Promise<Placed[]> {
  const { server: name, tool: toolName, args = {} } = call;
  if (typeof name !== 'string' || name === '') return [];
  const server = knowledge.named(name);
  if (!server) {
    const hint =
      didYouMean(
        name,
        knowledge.servers.map((other) => other.name),
      ) ?? 'Add one to .postern/mcp.json.';
    return [{ path: ['server'], code: 'unknown-server', message: `No server is named "${oneLine(name)}". ${hint}` }];
  }
  const tools = knowledge.toolsOf(server);
  const meant = valueAt(call, ['expect', 'failure']);
  if (!tools || typeof toolName !== 'string' || toolName === '' || meant === 'unknown_tool') return [];
  const tool = tools.find((candidate) => candidate.name === toolName);
  if (tool) return isObject(args) && meant !== 'invalid_arguments' ? argumentMisfits(tool, args) : [];
  const hint =
    didYouMean(
      toolName,
      tools.map((other) => other.name),
    ) ?? 'It offers no tools.';
  return [
    { path: ['tool'], code: 'unknown-tool', message: `${name} has no tool named "${oneLine(toolName)}". ${hint}` },
  ];
}

async function argumentMisfits(tool: Tool, args: JsonObject): Promise<Placed[]> {
  try {
    return (await inputValidator(tool))(args).flatMap((field): Placed[] => {
      const { path, value } = follow(args, field.path);
      const unknown = field.message === 'is not a known field';
      // What a variable stands for is known only when the call runs.
      if (!unknown && stringsIn(value, []).some(([, text]) => hasVariables(text))) return [];
      const message = `${describeFields([field], 'The arguments')}.`;
      return [{ path: ['args', ...path], part: unknown ? 'key' : undefined, code: 'invalid-argument', message }];
    });
  } catch (error) {
    return [{ path: ['tool'], code: 'invalid-schema', message: messageOf(error) }];
  }
}

/** A JSON Pointer does not tell an index from a key made of digits. The value does. */
function follow(args: JsonObject, pointer: string): { path: JsonPath; value: unknown } {
  let value: unknown = args;
  const path = segmentsOf(pointer).map((step) => {
    const parent = value;
    value = (parent as JsonObject | null | undefined)?.[step];
    return Array.isArray(parent) ? step : String(step);
  });
  return { path, value };
}

function secretIn(redactor: Redactor, key: string, text: string): Finding | undefined {
  const masked = hasVariables(text) ? text : redactor.maskValue({ [key]: text })[key];
  if (masked === undefined || masked === text) return undefined;
  const name = secretName(key);
  const parts = masked.split(MASK);
  const newText = JSON.stringify(parts.join(`\${secret:${name}}`));
  return {
    code: 'plain-secret',
    severity: WARNING,
    message: 'This holds a secret in plain text, in a file that is meant to be shared.',
    ...(parts.length === 2 && { fix: { title: `Take It from the Variable ${SECRET_PREFIX}${name}`, newText } }),
  };
}
