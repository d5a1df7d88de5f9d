import { ALL_PATHS } from './conditions.ts';
import type { Rule } from './types.ts';

type Slip = [typed: RegExp, advice: string];

const HOW_TO_START = 'A path may start with ${workspaceFolder} or ~.';
const UNKNOWN_VARIABLE = /(?!^\$\{(workspaceFolder|userHome)\}([/\\]|$))\$\{[^}]*\}/;
const NEGATED =
  'starts with !, which negates nothing here. Name what the rule is for, or write \\\\! for the character.';

const SEVERAL = 'lists several names. Write {a,b}.';

const SHELL_VARIABLE: Slip = [/^(\$[A-Z_]+|%[A-Z_]+%)([/\\]|$)/, `starts with a shell's variable. ${HOW_TO_START}`];
const SPACED_CHOICE: Slip = [/(?<!\\)\{[^{}]*(?<!\\), [^{}]*\}/, 'has a space after a comma. Write {a,b}.'];
const PADDED: Slip = [/^\s|(?<!\\)\s$/, 'starts or ends with a space.'];
const IN_A_NAME: Slip[] = [
  [/^!/, NEGATED],
  [/^\^|(?<!\\)\$$|(?:^|[_-])\.[*+]/, 'is a regular expression. In a glob, * alone stands for any text.'],
  [/(?<!\\)\|/, SEVERAL],
  SPACED_CHOICE,
  PADDED,
];
const SLIPS = {
  server: IN_A_NAME,
  caller: IN_A_NAME,
  tool: [
    ...IN_A_NAME,
    [/^[^{\\]*,/, SEVERAL],
    [/^mcp__/, `is an agent's name for it. Give "server" and "tool" apart.`],
  ],
  argument: [
    [
      /.\*|\*.|\[\d+\]|\[\]\.|[{,|]|^\/|^\$\./,
      'is no name of an argument. Write one name, with dots for a nested one, as in edits.path.',
    ],
  ],
  within: [SHELL_VARIABLE, PADDED, [/\*/, 'is a pattern. "within" takes a folder, and "glob" a pattern.']],
  glob: [SHELL_VARIABLE, SPACED_CHOICE],
} satisfies Record<string, Slip[]>;

/** Throws for a condition that can't mean what it says. */
export function checkConditions({ args = {} }: Rule): void {
  if (Object.keys(args[ALL_PATHS] ?? {}).some((key) => key !== 'within')) {
    throw new Error(`"${ALL_PATHS}" stands for all of a call's paths, and takes only "within".`);
  }
  for (const { within = '', glob = '' } of Object.values(args)) {
    const unknown = UNKNOWN_VARIABLE.exec(within) ?? UNKNOWN_VARIABLE.exec(glob);
    if (unknown) throw new Error(`${unknown[0]} is not known. ${HOW_TO_START}`);
    if (/^!(?!\()/.test(glob)) throw new Error(`${JSON.stringify(glob)} ${NEGATED}`);
  }
}

/** A habit from another syntax, with which a rule would match less than it seems to, and nobody would notice. */
export function slipIn({ server, caller, tool, args = {} }: Omit<Rule, 'action'>): string | undefined {
  const parts: Array<Partial<Record<keyof typeof SLIPS, string>>> = [
    { server, caller, tool },
    ...Object.entries(args).map(([argument, condition]) => ({ argument, ...condition })),
  ];
  for (const part of parts) {
    for (const [key, slips] of Object.entries(SLIPS)) {
      const text = part[key as keyof typeof SLIPS];
      const slip = text !== undefined && slips.find(([typed]) => typed.test(text));
      if (slip) return `${JSON.stringify(text)} ${slip[1]}`;
    }
  }
  return undefined;
}
