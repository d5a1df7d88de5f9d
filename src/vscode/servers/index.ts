import type { Shell } from '../../host/types.ts';
import type { Editor } from '../editor.ts';
import { registerServerCommands } from './commands.ts';
import { registerTree } from './tree.ts';
import { confirmTrust } from './trust.ts';

export function registerServers(editor: Editor): void {
  registerTree(editor);
  registerServerCommands(editor);
}

export function trustShell({ host }: Editor): Pick<Shell, 'confirmTrust'> {
  return { confirmTrust: (server, signal) => confirmTrust(host, server, signal) };
}
