import { isDeepStrictEqual } from 'node:util';
import type { Diagnostic } from 'vscode-languageserver/node';
import policySchema from '../../media/schemas/policy.schema.json' with { type: 'json' };
import { isObject } from '../base/json.ts';
import { count, oneLine } from '../base/text.ts';
import type { JsonPath } from '../config/jsonc.ts';
import { didYouMean } from '../host/suggest.ts';
import { inputValidator } from '../host/tools.ts';
import type { Tool } from '../mcp/types.ts';
import { ALL_PATHS } from '../policy/conditions.ts';
import { parsePolicy } from '../policy/policyFile.ts';
import { schemaFolders, SchemaShelf } from '../policy/schemaShelf.ts';
import type { Rule } from '../policy/types.ts';
import { inPosternFolder } from './files.ts';
import { type Knowledge, matcherOf } from './knowledge.ts';
import { diagnostic, ERROR, NOTE, type Source, WARNING } from './source.ts';

interface Doubt {
  path: JsonPath;
  code: string;
  message: string;
}

const STRENGTH = { allow: 0, ask: 1, deny: 2 };
/** With one of these, `properties` may not list every argument. */
const OPEN_KEYWORDS = ['$ref', 'allOf', 'anyOf', 'oneOf', 'if', 'patternProperties', 'additionalProperties'];

export async function checkPolicy(source: Source, knowledge: Knowledge, home: string): Promise<Diagnostic[]> {
  const { file, scope } = source.own;
  const fits = await source.fits(policySchema);
  // The editor's JSON support reports syntax anywhere, but has our schema only for a file in a `.postern` folder.
  if (!fits && (inPosternFolder(file) || source.parsed.errors.length > 0)) return [];
  const { errors, warnings } = await parsePolicy(
    file,
    source.text,
    scope,
    new SchemaShelf(schemaFolders(file, scope, home)),
  );
  const found = [
    ...errors.map(({ line, message }) =>
      diagnostic(source.lineRange(line), { code: 'unusable-policy', severity: ERROR, message }),
    ),
    ...warnings.map(({ line, message }) =>
      diagnostic(source.lineRange(line), { code: 'never-applies', severity: WARNING, message }),
    ),
  ];
  if (!fits) return found;

  const rules = source
    .entries('rules')
    .map(([path, rule]) => ({ path, rule: rule as unknown as Rule }))
    .filter(({ rule }) => scope === 'user' || rule.action !== 'allow');
  const contracts = source.entries('contracts').map(([path, rule]) => ({ path, rule: rule as unknown as Rule }));
  for (const { path, rule } of [...rules, ...contracts]) {
    const winner = path[0] === 'rules' && rules.find((other) => overrules(other.rule, rule));
    if (winner) {
      const line = source.parsed.lineOf(winner.path);
      const message = `This rule can never apply: the ${winner.rule.action} rule on line ${line} covers all its calls, and wins.`;
      found.push(
        diagnostic(source.rangeOf([...path, 'action']), { code: 'never-applies', severity: WARNING, message }),
      );
    }
    const servers = knowledge.serversMatching(rule.server);
    const unseen = servers.filter((server) => !knowledge.toolsOf(server)).length;
    // The user's own rules are also for the servers of other workspaces.
    const elsewhere = scope === 'user' && (rule.server === undefined || servers.length === 0);
    const severity = unseen > 0 || elsewhere ? NOTE : WARNING;
    const caveat = unseen > 0 ? ` The tools of ${count(unseen, 'server')} that never ran are not known.` : '';
    for (const { path: below, code, message } of await doubtsAbout(rule, knowledge)) {
      found.push(diagnostic(source.rangeOf([...path, ...below]), { code, severity, message: message + caveat }));
    }
  }
  return found;
}

function overrules(other: Rule, rule: Rule): boolean {
  const covers = (wide = '*', narrow = '*'): boolean =>
    wide === '*' || wide === narrow || (!/[\\*?{[]/.test(narrow) && matcherOf(wide)(narrow));
  return (
    STRENGTH[other.action] > STRENGTH[rule.action] &&
    covers(other.tool, rule.tool) &&
    covers(other.server, rule.server) &&
    covers(other.caller, rule.caller) &&
    Object.entries(other.args ?? {}).every(([name, condition]) => isDeepStrictEqual(condition, rule.args?.[name]))
  );
}

async function doubtsAbout({ server, tool, args = {} }: Rule, knowledge: Knowledge): Promise<Doubt[]> {
  const unmatched = (key: 'server' | 'tool', glob: string, names: string[]): Doubt[] => {
    const message = `No known ${key} matches "${oneLine(glob)}". ${didYouMean(glob, [...new Set(names)]) ?? ''}`;
    return [{ path: [key], code: `unknown-${key}`, message: message.trim() }];
  };
  const servers = knowledge.serversMatching(server);
  if (server !== undefined && servers.length === 0) {
    return unmatched(
      'server',
      server,
      knowledge.servers.map(({ name }) => name),
    );
  }
  if (!servers.some((candidate) => knowledge.toolsOf(candidate))) return [];
  const tools = knowledge.toolsMatching(server, tool).map((known) => known.tool);
  if (tools.length === 0) {
    return tool === undefined
      ? []
      : unmatched(
          'tool',
          tool,
          knowledge.toolsMatching(server).map((known) => known.tool.name),
        );
  }

  const doubts: Doubt[] = [];
  for (const [name, condition] of Object.entries(args)) {
    const taking = tools.filter((candidate) => mayTake(candidate, name));
    const never = (why: string, ...below: string[]): void =>
      void doubts.push({
        path: ['args', name, ...below],
        code: 'never-applies',
        message: `This rule can never apply: ${why}`,
      });
    if (taking.length === 0) {
      const hint = didYouMean(name, [...new Set(tools.flatMap((one) => Object.keys(argumentsOf(one))))]) ?? '';
      never(`none of its tools has the argument "${oneLine(name)}". ${hint}`.trim());
    } else if ('equals' in condition && !(await someAccepts(taking, name, condition.equals))) {
      never(`none of its tools accepts this value for "${oneLine(name)}".`, 'equals');
    }
  }
  return doubts;
}

export function argumentsOf({ inputSchema: { properties } }: Tool): Record<string, unknown> {
  return isObject(properties) ? properties : {};
}

function mayTake(tool: Tool, name: string): boolean {
  const schema: Record<string, unknown> = tool.inputSchema;
  if (name === ALL_PATHS || !schema.properties || OPEN_KEYWORDS.some((keyword) => schema[keyword])) return true;
  return [name, name.split('.')[0]!].some((key) => Object.hasOwn(argumentsOf(tool), key));
}

async function someAccepts(tools: Tool[], name: string, value: unknown): Promise<boolean> {
  // A path has many spellings, and a nested name is beyond this check.
  if (/[./~]/.test(name) || (typeof value === 'string' && /[./\\~$]/.test(value))) return true;
  for (const tool of tools) {
    const validate = await inputValidator(tool).catch(() => () => []);
    const fitsAt = (given: unknown, ...places: string[]): boolean =>
      !validate({ [name]: given }).some(({ path }) => places.includes(path));
    // A condition also holds for the items of a list.
    if (fitsAt(value, `/${name}`) || fitsAt([value], `/${name}`, `/${name}/0`)) return true;
  }
  return false;
}
