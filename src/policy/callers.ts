import { PosternError } from '../base/errors.ts';

/** The names of the person at the editor and at the terminal. Their rules must not pass to an agent. */
const RESERVED = new Set(['user', 'cli']);

export function checkAgentName(name: string): string {
  if (/^[^\p{C}]{1,100}$/u.test(name) && !RESERVED.has(name.trim().toLowerCase())) return name;
  throw new PosternError(
    'usage',
    `${JSON.stringify(name.slice(0, 100))} can't be an agent's name.`,
    'Use up to 100 visible characters, other than "user" and "cli".',
  );
}
