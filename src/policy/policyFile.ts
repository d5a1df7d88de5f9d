import policySchema from '../../media/schemas/policy.schema.json' with { type: 'json' };
import { digestOf } from '../base/digest.ts';
import { messageOf } from '../base/errors.ts';
import { Pace } from '../base/pace.ts';
import { parseJsonc, type SyntaxProblem } from '../config/jsonc.ts';
import { faultsIn } from '../config/jsoncFaults.ts';
import type { ConfigProblem } from '../config/types.ts';
import { compileContract, type CompiledContract } from './contracts.ts';
import { compileRule, describeRule, type CompiledRule } from './rule.ts';
import type { SchemaShelf } from './schemaShelf.ts';
import { checkConditions, slipIn } from './slips.ts';
import type { Contract, Rule } from './types.ts';

export interface PolicyFile {
  rules: CompiledRule[];
  contracts: CompiledContract[];
  /** With any of these the file can't be used, since the part that is wrong might have been a deny. */
  errors: ConfigProblem[];
  warnings: ConfigProblem[];
}

export function ruleId(file: string, rule: unknown): string {
  return digestOf([file, rule]);
}

export function unusable(file: string, errors: SyntaxProblem[]): PolicyFile {
  return { rules: [], contracts: [], errors: errors.map((error) => ({ ...error, file })), warnings: [] };
}

export async function parsePolicy(
  file: string,
  text: string,
  origin: 'user' | 'workspace',
  schemas: SchemaShelf,
): Promise<PolicyFile> {
  const parsed = parseJsonc(text);
  if (parsed.errors.length > 0) return unusable(file, parsed.errors);
  if (parsed.value === undefined) return unusable(file, [{ line: 1, message: 'It is empty. Write { "rules": [] }.' }]);
  const faults = await faultsIn(parsed, policySchema, 'The policy');
  if (faults.length > 0) return unusable(file, faults);

  const policy: PolicyFile = { rules: [], contracts: [], errors: [], warnings: [] };
  const pace = new Pace();
  for (const [index, rule] of ((parsed.value as { rules?: Rule[] }).rules ?? []).entries()) {
    if (pace.isDue) await pace.rest();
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
      checkConditions(rule);
      const slip = slipIn(rule);
      if (slip && rule.action !== 'allow') throw new Error(slip);
      if (slip) policy.warnings.push({ file, line, message: `This rule may never apply: ${slip}` });
      const view = { id: ruleId(file, rule), rule, summary: describeRule(rule), origin, file, line };
      policy.rules.push(await compileRule(view, schemas));
    } catch (error) {
      policy.errors.push({ file, line, message: `This rule can't be used: ${messageOf(error)}` });
    }
  }
  for (const [index, contract] of ((parsed.value as { contracts?: Contract[] }).contracts ?? []).entries()) {
    if (pace.isDue) await pace.rest();
    const line = parsed.lineOf(['contracts', index]);
    try {
      const slip = slipIn(contract);
      if (slip) throw new Error(slip);
      policy.contracts.push(await compileContract(contract, { origin, file, line }, schemas));
    } catch (error) {
      policy.errors.push({ file, line, message: `This contract can't be used: ${messageOf(error)}` });
    }
  }
  return policy;
}
