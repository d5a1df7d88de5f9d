import type { JsonObject } from '../base/json.ts';

export type Action = 'allow' | 'ask' | 'deny';

/** A JSON Schema, or the name of one in a `schemas` folder. */
export type SchemaOrName = JsonObject | boolean | string;

export interface Condition {
  within?: string;
  glob?: string;
  equals?: unknown;
  schema?: SchemaOrName;
}

/** A rule as it is written in `policy.json`. */
export interface Rule {
  action: Action;
  server?: string;
  tool?: string;
  caller?: string;
  args?: Record<string, Condition>;
}

/** A requirement on the `data` in a caller's context. */
export interface Contract extends Pick<Rule, 'server' | 'tool' | 'caller'> {
  data: SchemaOrName;
}

export interface ContractView {
  contract: Contract;
  summary: string;
  origin: 'user' | 'workspace';
  file: string;
  line: number;
}

export interface Caller {
  name: string;
  /** A person at the runner or the terminal, or a program that acts for a model. */
  kind: 'user' | 'agent';
}

/** A rule or a grant, as lists and decisions show it. */
export interface RuleView {
  id: string;
  rule: Rule;
  /** The rule in plain words. */
  summary: string;
  /** A `window` grant lasts until the window closes, and is in no file. */
  origin: 'user' | 'workspace' | 'window';
  file?: string;
  line?: number;
}
