import type { SyntaxProblem } from './jsonc.ts';

type Slip = [line: RegExp, message: string];

const SLIPS: Slip[] = [
  [
    /^\s*(?:export\s+)?[\w.-]+\s*=\s*[“”‘’]/,
    'The value starts with a curly quote, which would become part of it. Put straight quotes (") in their place, or around them.',
  ],
  [/^\s*(?:\$env:|set\s+"?)\w+\s*=/i, "This is a shell's command, which would set nothing. Write NAME=value."],
];

/** Other readers of the same file differ on these, so either meaning may be the one that was meant. */
const DOUBTS: Slip[] = [
  [
    /^\s*(?:export\s+)?[\w.-]+\s*=(?:\s*[^\s"'`#][^#]*)?(?<!\s)#/,
    'The value ends at its #. To keep the rest, put it in quotes.',
  ],
  [
    /^\s*(?:export\s+)?[\w.-]+\s*=(?!\s*')[^#]*\$\{\w/,
    'Variables in this file are not filled in. Set this one in "env".',
  ],
];

type Found = Record<'slips' | 'doubts', SyntaxProblem[]>;

/** Lines of an `envFile` that its parser would misread without a word. Messages never quote them. */
export function checkEnvFile(text: string, parsed: Record<string, string>): Found {
  const quoted = new Set(Object.values(parsed).flatMap((value) => value.split('\n').slice(1)));
  const lines = text.split(/\r\n?|\n/);
  const find = (slips: Slip[]): SyntaxProblem[] =>
    lines.flatMap((line, index) => {
      const message = quoted.has(line) ? undefined : slips.find(([pattern]) => pattern.test(line))?.[1];
      return message ? [{ line: index + 1, message }] : [];
    });
  return { slips: find(SLIPS), doubts: find(DOUBTS) };
}
