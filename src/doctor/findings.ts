import { count, oneLine } from '../base/text.ts';
import type { WireEvent } from '../base/wire.ts';
import type { Redactor } from '../records/redactor.ts';
import { DOCTOR_RULES, specificationOf, type DoctorRule } from './rules.ts';
import type { DoctorFinding, Evidence, Observation } from './types.ts';

const MAX_OF_A_RULE = 20;
const EVIDENCE_LENGTH = 300;
/** Masking reads far past what is shown, so that a secret at the edge is still seen whole. */
const MASKED_BYTES = 64 * 1024;

/** Observations made fit to show: masked, each told once, with a limit for each rule, and errors first. */
export function findingsOf(observations: Observation[], redactor: Redactor): DoctorFinding[] {
  const byRule = new Map<DoctorRule, Map<string, Observation>>();
  for (const observation of observations) {
    const distinct = byRule.get(observation.rule) ?? new Map<string, Observation>();
    if (!distinct.has(observation.message)) distinct.set(observation.message, observation);
    byRule.set(observation.rule, distinct);
  }
  return [...byRule.values()]
    .flatMap((distinct) => {
      const all = [...distinct.values()];
      const findings = all.slice(0, MAX_OF_A_RULE).map((observation) => findingOf(observation, redactor));
      const unshown = all.length - findings.length;
      if (unshown > 0) findings.at(-1)!.message += ` This rule has ${count(unshown, 'more finding')}.`;
      return findings;
    })
    .sort((a, b) => Number(b.severity === 'error') - Number(a.severity === 'error'));
}

function findingOf({ rule, message, suggestion, frames, part }: Observation, redactor: Redactor): DoctorFinding {
  const shown = (text: string, limit: number): string => oneLine(redactor.mask(text.slice(0, MASKED_BYTES)), limit);
  const evidence = frames.map((frame, index): Evidence => {
    const inPart = part !== undefined && index === frames.length - 1;
    const text = inPart ? JSON.stringify(redactor.maskValue(part)) : textOf(frame);
    return { ...('dir' in frame && { dir: frame.dir }), text: shown(text, EVIDENCE_LENGTH) };
  });
  const { severity, fix } = DOCTOR_RULES[rule];
  const told = { message: shown(message, 2000), suggestion: shown(suggestion ?? fix, 2000) };
  return { rule, severity, ...told, spec: specificationOf(rule), evidence };
}

function textOf(frame: WireEvent): string {
  if ('bytes' in frame) {
    return typeof frame.bytes === 'string' ? frame.bytes : frame.bytes.toString('utf8', 0, MASKED_BYTES);
  }
  if (frame.kind === 'exit') return `exit: ${frame.signal ?? frame.code ?? frame.description}`;
  return frame.kind === 'start' ? `start: ${frame.description}` : frame.kind;
}
