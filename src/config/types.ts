import type { Launch } from '../base/launch.ts';

export interface FileLocation {
  file: string;
  /** From 1. */
  line: number;
}

export interface ConfigProblem extends FileLocation {
  message: string;
}

export interface ServerSource extends FileLocation {
  /** The id of the host whose file it is, such as `postern`, `vscode` or `claude-code`. */
  host: string;
  /** That host's name, for people. */
  label: string;
  /** `explicit` is a file named with `--config`, which is consent to start its servers. */
  scope: 'user' | 'workspace' | 'explicit' | 'built-in';
  /** The keys that lead to the entry. The last is its name in the file. */
  path: string[];
  /** Where relative paths start, and where the server runs unless it says otherwise. */
  folder: string;
}

/** A value that the user is asked for once, written `${input:ID}` in a launch. */
export interface InputDefinition {
  id: string;
  /** Where the answer is kept in the secret store. */
  key: string;
  description: string;
  password: boolean;
  default?: string;
  options?: string[];
}

export interface RetrySettings {
  /** The first attempt counts. */
  maxAttempts: number;
  backoffFactor: number;
  jitterMs: number;
}

export interface OutboxSettings {
  expireAfterMs: number;
}

/** One configured server, as plain data. */
export interface ServerDefinition {
  /** Unique among the loaded servers. */
  name: string;
  source: ServerSource;
  /** Other files that hold the same launch. */
  alsoIn: ServerSource[];
  /** Variables are resolved, except inputs. Absent when the entry is too broken to tell. */
  launch?: Launch;
  /** What trust is bound to: it changes whenever a file changes what would run or be contacted. */
  fingerprint: string;
  /** The fingerprint less the working folder, for a program whose entry names none. */
  folderless?: string;
  /** A command whose output gives more HTTP headers. It is part of what the user trusts. */
  headersHelper?: string;
  inputs: InputDefinition[];
  /** Configured values that must be masked wherever they appear. */
  secrets: string[];
  timeoutMs: number;
  disabled: boolean;
  /** Tool names. A tool that `only` lacks or `except` has is not offered. */
  toolFilter: { only?: string[]; except?: string[] };
  /** The copy in the workspace that switches off this server of the user's. */
  disabledBy?: ServerSource;
  /** The filter of the user's own files, where a copy in the workspace may have narrowed `toolFilter`. */
  usersToolFilter?: ServerDefinition['toolFilter'];
  /** Absolute globs: the server restarts when a file that matches is saved. */
  watch: string[];
  retry?: RetrySettings;
  outbox?: OutboxSettings;
  /** With any of these, the server can't start. */
  problems: ConfigProblem[];
  /** Worth telling, such as an unknown key, but no bar to starting. */
  warnings: ConfigProblem[];
}

export interface ConfigOptions {
  home: string;
  /** The workspace folders. */
  folders: string[];
  /** Read this file alone. */
  configFile?: string;
  env: NodeJS.ProcessEnv;
  /** Ids of the hosts whose files are not read. */
  disabledSources?: string[];
  /** The running editor's own `mcp.json` files: the user's and the profile's. */
  editorFiles?: string[];
  /** What starts the built-in `workspace` server: our own `cli.js`, and where the editor keeps its ripgrep. */
  builtIn?: { cli: string; editorRoot?: string };
  /** Read large files in the background: see `LoadedConfig.pending`. For hosts that must stay responsive. */
  background?: boolean;
}

export interface LoadedConfig {
  servers: ServerDefinition[];
  /** Problems of whole files, which belong to no one server. */
  problems: ConfigProblem[];
  /** Every file that was looked for or read, `envFile`s too: a change to one calls for a new load. */
  files: string[];
  /**
   * Set while a large file is being read in the background: load again when it resolves. Until then that file gives
   * what it last held, so after a first load its servers are missing and the others' names may yet change.
   */
  pending?: Promise<void>;
}

export type AskInput = (input: InputDefinition, server: string, signal: AbortSignal) => Promise<string | undefined>;
