import type { Direction, WireEvent } from '../base/wire.ts';
import type { Finding } from '../records/findings/rules.ts';
import type { DoctorRule } from './rules.ts';

/** What a check saw. Nothing in it is masked yet. */
export interface Observation {
  rule: DoctorRule;
  message: string;
  /** In place of the rule's own fix. */
  suggestion?: string;
  frames: WireEvent[];
  /** The part of the last frame that matters, such as one tool of a list. */
  part?: unknown;
}

export interface Evidence {
  /** Absent for an event such as an exit. */
  dir?: Direction;
  /** The start of the frame, or of the part of it that matters. */
  text: string;
}

export interface DoctorFinding extends Omit<Finding, 'rule'> {
  rule: DoctorRule;
  /** The address of the section of the specification. */
  spec: string;
  /** Empty only where nothing was ever sent. */
  evidence: Evidence[];
}

/** What was measured on one connection. */
export interface Figures {
  revision: string;
  startMs: number;
  listMs: number;
  tools: number;
  tokens: number;
}

/** Masked. Errors come first. */
export interface Report {
  server: string;
  findings: DoctorFinding[];
  /** One for each era that the server speaks. */
  figures: Figures[];
}
