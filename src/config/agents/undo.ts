import { PosternError } from '../../base/errors.ts';
import type { JsonObject } from '../../base/json.ts';
import type { SecretStore } from '../../base/secretStore.ts';

const VERSION = 1;

/** An entry that was taken out of an agent's file. */
export interface Moved {
  file: string;
  path: string[];
  raw: JsonObject;
  /** The entry that was written for it in a file of ours. */
  copy?: { file: string; name: string; folder: string; entry: unknown };
}

/** What it takes to undo connecting one agent. It holds that agent's tokens, so it is kept with the secrets. */
export interface AgentUndo {
  moved: Moved[];
  /** By file: its text before, and the hash of its text after. */
  texts: Record<string, { before: string; afterHash: string }>;
}

export async function readUndo(secrets: SecretStore, agent: string): Promise<AgentUndo> {
  const text = await secrets.get(keyFor(agent));
  if (text === undefined) return { moved: [], texts: {} };
  const { version, ...undo } = JSON.parse(text) as AgentUndo & { version: number };
  if (version <= VERSION) return undo;
  throw new PosternError('state_unreadable', 'A newer Postern connected this agent.', 'Update Postern.');
}

export async function saveUndo(secrets: SecretStore, agent: string, undo: AgentUndo | undefined): Promise<void> {
  const key = keyFor(agent);
  await (undo ? secrets.store(key, JSON.stringify({ version: VERSION, ...undo })) : secrets.delete(key));
}

function keyFor(agent: string): string {
  return `agent-undo:${agent}`;
}
