import { existsSync, readFileSync } from 'node:fs';
import { basename, join } from 'node:path';
import { valueAt } from '../base/json.ts';

/**
 * The `mcp.json` of the profile that a workspace is open in, then the default profile's. VS Code tells extensions
 * nothing of profiles, so this reads its own record of them.
 */
export function editorConfigFiles(userFolder: string, workspaceUri: string | undefined): string[] {
  const profile = workspaceUri && existsSync(join(userFolder, 'profiles')) && profileOf(userFolder, workspaceUri);
  return [...(profile ? [join(userFolder, 'profiles', profile, 'mcp.json')] : []), join(userFolder, 'mcp.json')];
}

function profileOf(userFolder: string, workspaceUri: string): string | undefined {
  try {
    const state: unknown = JSON.parse(readFileSync(join(userFolder, 'globalStorage/storage.json'), 'utf8'));
    const id = valueAt(state, ['profileAssociations', 'workspaces', workspaceUri]);
    return typeof id === 'string' && id !== '__default__profile__' ? basename(id) : undefined;
  } catch {
    return undefined;
  }
}
