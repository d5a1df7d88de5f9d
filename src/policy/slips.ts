import type { Rule } from './types.ts';

type Slip = [typed: RegExp, advice: string];

const HOW_TO_START = 'A path may start with ${workspaceFolder} or ~.';
const UNKNOWN_VARIABLE = /(?!^\$\{(workspaceFolder|userHome)\}([/\\]|$))\$\{[^}]*\}/;
const NEGATED =
  'starts with !, which negates nothing here. Name what the rule is for, or write \\\\! for the character.';

const SHELL_VARIABLE: Slip = [/^(\$[A-Z_]+|%[A-Z_]+%)([/\\]|$)/, `starts with a shell's variable. ${HOW_TO_START}`];
const SPACED_CHOICE: Slip = [/(?<!\\)\{[^{}]*(?<!\\), [^{}]*\}/, 'has a space after a comma. Write {a,b}.'];
const IN_A_NAME: Slip[] = [[/^!/, NEGATED], SPACED_CHOICE];
const SLIPS = {
  server: IN_A_NAME,
  caller: IN_A_NAME,
  tool: [...IN_A_NAME, [/^[^{\\]*[,|]/, 'lists several names. Write {a,b}.']],
  within: [SHELL_VARIABLE, [/\*/, 'is a pattern. "within" takes a folder, and "glob" a pattern.']],
  glob: [SHELL_VARIABLE, SPACED_CHOICE],
} satisfies Record<string, Slip[]>;

/** Throws for a condition that can't mean what it says. */
export function checkConditions({ args = {} }: Rule): void {
  for (const { within = '', glob = '' } of Object.values(args)) {
    const unknown = UNKNOWN_VARIABLE.exec(within) ?? UNKNOWN_VARIABLE.exec(glob);
    if (unknown) throw new Error(`${unknown[0]} is not known. ${HOW_TO_START}`);
    if (/^!(?!\()/.test(glob)) throw new Error(`${JSON.stringify(glob)} ${NEGATED}`);
  }
}

/** A habit from another syntax, with which a rule would match less than it seems to, and nobody would notice. */
export function slipIn({ server, caller, tool, args = {} }: Omit<Rule, 'action'>): string | undefined {
  const parts: Array<Partial<Record<keyof typeof SLIPS, string>>> = [{ server, caller, tool }, ...Object.values(args)];
  for (const part of parts) {
    for (const [key, slips] of Object.entries(SLIPS)) {
      const text = part[key as keyof typeof SLIPS];
      const slip = text !== undefined && slips.find(([typed]) => typed.test(text));
      if (slip) return `${JSON.stringify(text)} ${slip[1]}`;
    }
  }
  return undefined;
}
