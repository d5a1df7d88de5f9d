import policySchema from '../../media/schemas/policy.schema.json' with { type: 'json' };
import { digestOf } from '../base/digest.ts';
import { messageOf } from '../base/errors.ts';
import { compileSchema, describeFields } from '../base/schema.ts';
import { parseJsonc, type JsonPath, type ParsedJsonc, type SyntaxProblem } from '../config/jsonc.ts';
import type { ConfigProblem } from '../config/types.ts';
import { compileRule, describeRule, type CompiledRule } from './rule.ts';
import type { Rule } from './types.ts';

export interface PolicyFile {
  rules: CompiledRule[];
  /** With any of these the file can't be used, since the part that is wrong might have been a deny. */
  errors: ConfigProblem[];
  warnings: ConfigProblem[];
}

export function ruleId(file: string, rule: unknown): string {
  return digestOf([file, rule]);
}

export function unusable(file: string, errors: SyntaxProblem[]): PolicyFile {
  return { rules: [], errors: errors.map((error) => ({ ...error, file })), warnings: [] };
}

export async function parsePolicy(file: string, text: string, origin: 'user' | 'workspace'): Promise<PolicyFile> {
  const parsed = parseJsonc(text);
  if (parsed.errors.length > 0) return unusable(file, parsed.errors);
  if (parsed.value === undefined) return unusable(file, [{ line: 1, message: 'It is empty. Write { "rules": [] }.' }]);
  const faults = (await compileSchema(policySchema))(parsed.value).map((fault) => ({
    line: parsed.lineOf(segmentsOf(fault.path)),
    message: `${describeFields([fault], 'The policy')}.`,
  }));
  faults.push(...repeatedKeys(parsed, parsed.value, []));
  if (faults.length > 0) return unusable(file, faults);

  const policy: PolicyFile = { rules: [], errors: [], warnings: [] };
  for (const [index, rule] of ((parsed.value as { rules?: Rule[] }).rules ?? []).entries()) {
    const line = parsed.lineOf(['rules', index]);
    if (origin === 'workspace' && rule.action === 'allow') {
      policy.warnings.push({
        file,
        line,
        message: "This rule is ignored: a workspace's policy may only ask and deny.",
      });
      continue;
    }
    try {
      checkVariables(rule);
      const view = { id: ruleId(file, rule), rule, summary: describeRule(rule), origin, file, line };
      policy.rules.push(await compileRule(view));
    } catch (error) {
      policy.errors.push({ file, line, message: `This rule can't be used: ${messageOf(error)}` });
    }
  }
  return policy;
}

// JSON keeps the last of two equal keys, and the first may have held a deny.
function repeatedKeys(parsed: ParsedJsonc, value: unknown, path: JsonPath): SyntaxProblem[] {
  if (typeof value !== 'object' || value === null) return [];
  const children: Array<[string | number, unknown]> = Array.isArray(value)
    ? [...value.entries()]
    : Object.entries(value);
  return [
    ...parsed
      .repeatedKeys(path)
      .map((key) => ({ line: parsed.lineOf([...path, key]), message: `"${key}" is given twice.` })),
    ...children.flatMap(([key, child]) => repeatedKeys(parsed, child, [...path, key])),
  ];
}

function segmentsOf(pointer: string): JsonPath {
  return pointer
    .split('/')
    .slice(1)
    .map((part) => (/^\d+$/.test(part) ? Number(part) : part.replaceAll('~1', '/').replaceAll('~0', '~')));
}

// A deny rule with a mistyped variable would never match, and nobody would notice.
function checkVariables(rule: Rule): void {
  for (const { within, glob } of Object.values(rule.args ?? {})) {
    for (const text of [within, glob]) {
      const unknown = /(?!^\$\{(workspaceFolder|userHome)\}([/\\]|$))\$\{[^}]*\}/.exec(text ?? '');
      if (unknown) throw new Error(`${unknown[0]} is not known. A path may start with \${workspaceFolder} or ~.`);
    }
  }
}
