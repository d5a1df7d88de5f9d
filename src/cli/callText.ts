import { oneLine } from '../base/text.ts';

/** Who called what, by way of whom. */
export function callText(callers: string[], server: string, tool: string): string {
  return `${[...callers, server].map((name) => oneLine(name, 40)).join(' → ')} ${oneLine(tool, 60)}`;
}
