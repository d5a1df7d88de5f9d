import { count, formatDuration } from '../base/text.ts';
import type { Evidence, Figures, Report } from './types.ts';

const ARROWS = { out: '→ ', in: '← ' };

/** Such as "1 error, 2 warnings". */
export function verdictOf({ findings }: Report): string {
  if (findings.length === 0) return 'No findings';
  const errors = findings.filter(({ severity }) => severity === 'error').length;
  return `${count(errors, 'error')}, ${count(findings.length - errors, 'warning')}`;
}

export function figuresLine({ revision, startMs, listMs, tools, tokens }: Figures): string {
  const times = `started in ${formatDuration(startMs)}, listed in ${formatDuration(listMs)}`;
  return `MCP ${revision}: ${times}, ${count(tools, 'tool')} of about ${count(tokens, 'token')}`;
}

export function evidenceLine({ dir, text }: Evidence): string {
  return `${dir ? ARROWS[dir] : ''}${text}`;
}
