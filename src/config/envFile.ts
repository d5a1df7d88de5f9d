import type { SyntaxProblem } from './jsonc.ts';

const SLIPS: Array<[line: RegExp, message: string]> = [
  [
    /^\s*(?:export\s+)?[\w.-]+\s*=\s*[“”‘’]/,
    'The value starts with a curly quote, which would become part of it. Put straight quotes (") in their place, or around them.',
  ],
  [/^\s*(?:\$env:|set\s+"?)\w+\s*=/i, "This is a shell's command, which would set nothing. Write NAME=value."],
];

/** Lines of an `envFile` that its parser would misread without a word. Messages never quote them. */
export function slipsInEnvFile(text: string, parsed: Record<string, string>): SyntaxProblem[] {
  const quoted = new Set(Object.values(parsed).flatMap((value) => value.split('\n').slice(1)));
  return text.split(/\r\n?|\n/).flatMap((line, index) => {
    const message = quoted.has(line) ? undefined : SLIPS.find(([pattern]) => pattern.test(line))?.[1];
    return message ? [{ line: index + 1, message }] : [];
  });
}
