import { PosternError } from '../base/errors.ts';
import type { JsonObject } from '../base/json.ts';
import { describeFields, type Validator } from '../base/schema.ts';
import { oneLine } from '../base/text.ts';
import type { Decision, Policy } from './decide.ts';
import type { CallFacts } from './facts.ts';
import { coverageOf, describeScope, type CompiledRule } from './rule.ts';
import type { SchemaShelf } from './schemaShelf.ts';
import type { Contract, ContractView } from './types.ts';

const MAX_MISSES = 3;

export interface CompiledContract {
  view: ContractView;
  covers: CompiledRule['covers'];
  validate: Validator;
}

export async function compileContract(
  contract: Contract,
  place: Omit<ContractView, 'contract' | 'summary'>,
  schemas: SchemaShelf,
): Promise<CompiledContract> {
  const schema = typeof contract.data === 'string' ? contract.data : 'a schema';
  const summary = `Require data that fits ${schema} in calls of ${describeScope(contract)}`;
  return {
    view: { ...place, contract, summary },
    covers: coverageOf(contract, false).covers,
    validate: await schemas.compile(contract.data),
  };
}

/** Throws unless the caller's data meets every contract on the call. Meeting them allows nothing. */
export function checkContracts(contracts: CompiledContract[], call: CallFacts, data: JsonObject = {}): void {
  for (const { view, covers, validate } of contracts) {
    const fields = covers(call.caller.name, call.server, call.tool.name) ? validate(data) : [];
    if (fields.length === 0) continue;
    throw new PosternError(
      'contract_mismatch',
      `The call's data breaks the contract in ${view.file}:${view.line}: ${describeFields(fields, 'the data')}.`,
      'Set these fields in _meta["postern/context"].data (with postern call, in --context), then call again.',
      { fields },
    );
  }
}

/** Where only its schema kept an allow rule from sparing the question, the reason says what to correct. */
export function withNearMisses(decision: Decision, call: CallFacts, { rules }: Policy): Decision {
  if (decision.action !== 'ask' || !decision.avoidable) return decision;
  const misses = rules
    .flatMap(({ view, misfits }) => {
      const fields = view.rule.action === 'allow' ? misfits(call) : [];
      if (fields.length === 0) return [];
      return `The rule "${view.summary}" does not apply: ${oneLine(describeFields(fields, 'the value'), 600)}.`;
    })
    .slice(0, MAX_MISSES);
  if (misses.length === 0) return decision;
  return { ...decision, why: [decision.why, ...misses].join(' '), risks: [...decision.risks, ...misses] };
}
