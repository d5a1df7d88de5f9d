import * as vscode from 'vscode';
import { digestOf } from '../../base/digest.ts';
import { VERSION } from '../../base/version.ts';
import { coalesced } from '../../gateway/coalesced.ts';
import { gatewayLaunch } from '../../gateway/launcher/launch.ts';
import { usableServers } from '../../gateway/usable.ts';
import type { Editor } from '../editor.ts';
import type { WindowGate } from './windowGate.ts';

const CALLER = 'vscode';

/** Hands the gateway to the editor's own agent. Some forks lack the API, and use "Connect an Agent" instead. */
export function offerToEditorAgent({ context, host }: Editor, gate: WindowGate): void {
  if (typeof vscode.lm?.registerMcpServerDefinitionProvider !== 'function') return;
  const changed = new vscode.EventEmitter<void>();
  let given: string | undefined;

  // The editor keeps a stopped server's tools until its version changes, so the version follows our servers. A new
  // version also stops a running one, so it holds still while the agent is connected and hears of changes itself.
  const version = (): string => {
    if (given && gate.agents.some(({ caller }) => caller === CALLER)) return given;
    const servers = usableServers(host).map(({ name, fingerprint }) => [name, fingerprint]);
    return `${VERSION}+${digestOf(servers).slice(0, 6)}`;
  };
  const follow = coalesced(() => {
    if (given && given !== version()) changed.fire();
  });

  const provider: vscode.McpServerDefinitionProvider = {
    onDidChangeMcpServerDefinitions: changed.event,
    async provideMcpServerDefinitions() {
      await Promise.all([gate.ready(), host.servers.loading]);
      const { home, folders } = host.options;
      const [folder] = folders;
      // On Windows the arguments pass through cmd, which would run what follows an `&` in a folder's name.
      const window = folder ? { folder: process.platform === 'win32' ? '.' : folder } : 'empty';
      const { command, args } = gatewayLaunch(home, CALLER, window);
      const definition = new vscode.McpStdioServerDefinition('Postern', command, args, {}, (given = version()));
      if (folder) definition.cwd = vscode.Uri.file(folder);
      return [definition];
    },
    // The editor may start a definition that it kept from an earlier window, before this one's door is open.
    resolveMcpServerDefinition: (definition) => gate.ready().then(() => definition),
  };
  context.subscriptions.push(
    changed,
    vscode.lm.registerMcpServerDefinitionProvider('postern.gateway', provider),
    vscode.workspace.onDidChangeWorkspaceFolders(() => changed.fire()),
    host.servers.onDidChange(follow),
    gate.onDidChangeAgents(follow),
  );
}
