import type { ParseArgsConfig } from 'node:util';
import type { Host } from '../host/host.ts';
import type { HostOptions } from '../host/types.ts';

/** What each file in `commands/` exports as `command`. */
export interface Command {
  /** Its own options. `--json`, `--capture`, `--config` and `--help` are added to every command. */
  options?: ParseArgsConfig['options'];
  /** The least and the most positional arguments. */
  positionals: [number, number];
  /** Resolves to the exit status, or to nothing for 0. A thrown `PosternError` is printed and sets the status. */
  run(context: CommandContext): Promise<number | void>;
}

export interface CommandContext {
  positionals: string[];
  values: Record<string, string | boolean | Array<string | boolean> | undefined>;
  json: boolean;
  home: string;
  /** Fires on Ctrl+C and SIGTERM. */
  signal: AbortSignal;
  /** Opens the host for the current folder, once. It is closed when the command ends. */
  host(overrides?: Partial<HostOptions>): Promise<Host>;
  /** Prints `data` as one line of JSON with `--json`, and otherwise `text()`, with terminal escapes made harmless. */
  print(data: unknown, text: () => string): void;
}
