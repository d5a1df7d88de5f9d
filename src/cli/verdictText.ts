import { indent } from './output.ts';

const LABELS = { passed: 'pass ', failed: 'FAIL ', errored: 'ERROR' };

/** How a saved call or an evaluation's task went. */
export function verdictText(status: keyof typeof LABELS, subject: string, details: string[]): string {
  return [`${LABELS[status]} ${subject}`, ...details.map((detail) => indent(detail, '      '))].join('\n');
}
