import type { Sandbox } from '../base/sandbox.ts';

/** The variable that carries the `Order` to the wrapper. Unlike an argument, other users can't read it. */
export const ORDER_VARIABLE = 'POSTERN_SANDBOX';

export interface Surroundings {
  /** The state folder. */
  home: string;
  /** The workspace folders. */
  folders: string[];
  /** The folder of the built program. */
  dist: string;
  /** Our own environment. */
  env: NodeJS.ProcessEnv;
  /** Names the cache folder, which is kept between runs. */
  key: string;
  /** The config files in use, whatever their names. */
  configFiles: string[];
}

export interface Programs {
  bwrap: string;
  prlimit: string;
  seccomp: string;
  /** Only where domains are named. */
  socat?: string;
}

/** All that the wrapper needs beside the command line. Its paths are real. */
export interface Order extends Omit<Surroundings, 'env'> {
  sandbox: Sandbox;
  programs: Programs;
  userHome: string;
  /** Folders outside the home folder that hold the user's secrets. */
  privateFolders: string[];
  /** The folders of the user's own PATH. */
  path: string[];
  cwd: string;
  /** The confined program's whole environment. */
  env: Record<string, string>;
}

export type Mount =
  { kind: 'hide' | 'blank'; path: string } | { kind: 'read' | 'write' | 'link'; path: string; source: string };
