import { sha256 } from '../../base/digest.ts';
import type { CheckKind } from '../../base/workspaceServer.ts';

/** A project's command. No shell of ours reads it. */
export interface CheckCommand {
  /** The program and its arguments. For one test case they may hold `{name}`, `{pattern}` and `{path}`. */
  words: string[];
  env?: Record<string, string>;
  /** What the manifest makes of the command, one fact a line. The user sees it, and a change to it asks again. */
  behind?: string[];
  /** What stands for `{path}` when a call gives none. */
  everywhere?: string[];
  /** `{path}` is the file's folder, as for a Go package. */
  byFolder?: boolean;
  /** Found in the output if a test ran, for runners that succeed when a name matches nothing. */
  ran?: RegExp;
}

export type Checks = Partial<Record<CheckKind, CheckCommand>>;

/** A project's folder, as the finders of commands see it. */
export interface ProjectFiles {
  read(name: string): string | undefined;
  has(name: string): boolean;
  /** The names of the folders in one of its folders. */
  folders(name: string): string[];
}

/** The lines of a config file that decide what runs. */
export function settingsIn(files: ProjectFiles, name: string, pattern: RegExp): string[] {
  return (files.read(name)?.match(pattern) ?? []).map((line) => `${name}: ${line.trim().replace(/\s*\n\s*/g, ' ')}`);
}

/** For settings that are too long to show, or may hold a token: a change still shows. */
export function digestLine(label: string, text: string | undefined): string[] {
  return text === undefined ? [] : [`${label} (digest ${sha256(text.replace(/\s+/g, ' ')).slice(0, 16)})`];
}
