import { PosternError } from '../base/errors.ts';
import type { Catalog } from '../mcp/types.ts';
import { misfit } from './arguments.ts';
import { didYouMean } from './suggest.ts';

/** Refuses a prompt that the server does not list, or that lacks a required argument. */
export function checkPromptArguments(
  server: string,
  { prompts }: Catalog,
  name: string,
  args: Record<string, string>,
): void {
  const prompt = prompts.find((other) => other.name === name);
  if (!prompt) {
    const hint = didYouMean(
      name,
      prompts.map((other) => other.name),
    );
    throw new PosternError(
      'not_found',
      `${server} has no prompt named ${JSON.stringify(name)}.`,
      hint ?? 'It offers none.',
    );
  }
  const fields = (prompt.arguments ?? [])
    .filter((argument) => argument.required && !Object.hasOwn(args, argument.name))
    .map((argument) => ({ path: `/${argument.name}`, message: 'is required' }));
  if (fields.length === 0) return;
  throw misfit(name, fields);
}
