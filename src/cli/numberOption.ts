import { PosternError } from '../base/errors.ts';
import type { CommandContext } from './command.ts';

export function wholeNumber(
  { values }: Pick<CommandContext, 'values'>,
  option: string,
  least: number,
  most = Infinity,
): number | undefined {
  const text = values[option];
  if (typeof text !== 'string') return undefined;
  if (/^\d+$/.test(text) && Number(text) >= least && Number(text) <= most) return Number(text);
  const range = most === Infinity ? `${least} or more` : `from ${least} to ${most}`;
  throw new PosternError('usage', `--${option} must be a whole number, ${range}.`, 'Correct it and try again.');
}
