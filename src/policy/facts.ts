import type { JsonObject } from '../base/json.ts';
import type { Tool } from '../mcp/types.ts';
import type { ArgumentText, NamedPath } from './arguments.ts';
import type { Locate } from './locate.ts';
import type { Caller } from './types.ts';

/** The places that rules and risks refer to. Links in them are resolved. */
export interface Places {
  folders: string[];
  userHome: string;
  /** Postern's state folder. */
  home: string;
  /** Where each workspace folder's `.git/hooks` leads, which is often a folder of the project. */
  hooks: string[];
  /** Every config and policy file that Postern reads or looks for. */
  controlFiles: string[];
}

/** All that a condition on an argument looks at. */
export interface ConditionFacts {
  args: JsonObject;
  paths: NamedPath[];
  locate: Locate;
  places: Pick<Places, 'folders' | 'userHome'>;
}

/** All that a decision rests on. Gathering it reads the disk; deciding on it does not. */
export interface CallFacts extends ConditionFacts {
  caller: Caller;
  server: string;
  /** The fingerprint of the server's launch. */
  launch: string;
  tool: Tool;
  texts: ArgumentText[];
  places: Places;
  /** The kind of the first secret in the arguments. */
  secret: string | undefined;
  /** The arguments hold the marker that stands for a masked secret. */
  masked: boolean;
  /** The tool's definition is not the one that the user accepted. */
  changed: boolean;
  /** The server added the tool after its first list, and the user has not accepted it. */
  isNew: boolean;
  /** Signs that the tool's description is poisoned. */
  flags: string[];
}
