import { existsSync } from 'node:fs';
import type { JsonObject } from '../../base/json.ts';
import { type Dialect, DIALECTS } from '../dialects.ts';
import type { Places } from '../places.ts';

/** Twice as long as an approval waits. These agents end a call on a fixed time-out, whatever progress they hear. */
const CALL_SECONDS = 600;

interface Particulars {
  /** It starts servers in the project's folder, so the gateway can tell the window from its working folder. */
  startsInProject: boolean;
  /** What its entry for the gateway needs besides the launch. */
  settings?: JsonObject;
  /** The key that lists the environment variables it passes on, where it passes no others. */
  passEnv?: string;
}

/** An agent that can be connected to the gateway. Its caller name is its dialect's id. */
export interface Agent extends Particulars {
  dialect: Dialect;
  /** The user's file, which gets the gateway's entry. */
  file: string;
}

const AGENTS: Record<string, Particulars> = {
  'claude-code': { startsInProject: true, settings: { type: 'stdio' } },
  codex: {
    startsInProject: true,
    settings: { startup_timeout_sec: 60, tool_timeout_sec: CALL_SECONDS },
    passEnv: 'env_vars',
  },
  cursor: { startsInProject: false },
  cline: { startsInProject: false, settings: { timeout: CALL_SECONDS } },
  copilot: { startsInProject: true, settings: { type: 'local', tools: ['*'], timeout: CALL_SECONDS * 1000 } },
  'claude-desktop': { startsInProject: false },
  gemini: { startsInProject: true, settings: { timeout: CALL_SECONDS * 1000 } },
  windsurf: { startsInProject: false },
  roo: { startsInProject: true, settings: { timeout: CALL_SECONDS } },
  zed: { startsInProject: true, settings: { timeout: CALL_SECONDS } },
};

export function listAgents(places: Places): Agent[] {
  return Object.entries(AGENTS).map(([id, particulars]) => {
    const dialect = DIALECTS.find((candidate) => candidate.id === id)!;
    const files = dialect.userFiles(places);
    return { ...particulars, dialect, file: files.find((file) => existsSync(file)) ?? files[0]! };
  });
}
