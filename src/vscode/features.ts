import * as vscode from 'vscode';
import { posternHome } from '../base/home.ts';
import { withSharedInputs } from '../base/secretStore.ts';
import { Host } from '../host/host.ts';
import type { Shell } from '../host/types.ts';
import { closeAgentView, registerAgentView } from './agent/index.ts';
import { closeAgents, registerAgents } from './agents/index.ts';
import { createApi, type PosternApi } from './api.ts';
import { approvalShell, registerApprovals } from './approval/index.ts';
import { configSettings, inputShell, registerConfigure } from './configure/index.ts';
import { registerDoctor } from './doctor/index.ts';
import type { Editor } from './editor.ts';
import { registerHistory } from './history/index.ts';
import { registerInspector } from './inspector/index.ts';
import { registerLanguage } from './language/index.ts';
import { registerOutbox } from './outbox/index.ts';
import { planShell, registerPlans } from './plan/index.ts';
import { registerResources } from './resources/index.ts';
import { registerRules } from './rules/index.ts';
import { elicitationShell, registerRunner } from './runner/index.ts';
import { samplingShell } from './sampling/index.ts';
import { registerSavedCalls } from './savedCalls/index.ts';
import { registerServers, trustShell } from './servers/index.ts';
import { registerSignIn, signInShell } from './signIn/index.ts';
import { registerWatch } from './watch/index.ts';

const FEATURES = [
  registerServers,
  registerResources,
  registerRunner,
  registerApprovals,
  registerPlans,
  registerRules,
  registerHistory,
  registerOutbox,
  registerInspector,
  registerConfigure,
  registerSignIn,
  registerAgents,
  registerAgentView,
  registerLanguage,
  registerSavedCalls,
  registerWatch,
  registerDoctor,
];
const SHELL_PARTS = [trustShell, approvalShell, planShell, elicitationShell, inputShell, signInShell, samplingShell];
const MEGABYTE = 1024 * 1024;

let active: Host | undefined;

/** Makes the window's host, and registers every feature on it. */
export function open(context: vscode.ExtensionContext): PosternApi {
  const settings = vscode.workspace.getConfiguration('postern');
  // The editor only warns of a setting under its minimum, and -1 for "no limit" would prune everything.
  const bytes = (key: string): number | undefined => Math.max(settings.get(key, 0), 0) * MEGABYTE || undefined;
  const home = posternHome();
  const shell: Shell = {};
  const host = (active = new Host({
    home,
    env: process.env,
    builtIn: { cli: context.asAbsolutePath('dist/cli.js'), editorRoot: vscode.env.appRoot },
    secrets: withSharedInputs(context.secrets, home),
    shell,
    watch: true,
    recording: settings.get('capture.enabled', true),
    limits: {
      captureBytes: bytes('capture.maxSizeMB'),
      auditBytes: bytes('audit.maxSizeMB'),
      undoBytes: bytes('undo.maxSizeMB'),
    },
    ...workspaceState(),
    ...configSettings(context),
  }));
  const editor: Editor = { context, host };
  for (const part of SHELL_PARTS) Object.assign(shell, part(editor));
  for (const register of FEATURES) register(editor);

  const follow = (): void => host.servers.reload(workspaceState());
  context.subscriptions.push(
    vscode.workspace.onDidChangeWorkspaceFolders(follow),
    vscode.workspace.onDidGrantWorkspaceTrust(follow),
  );
  return createApi(editor);
}

export async function close(): Promise<void> {
  await Promise.all([closeAgentView(), closeAgents()]);
  await active?.close();
}

function workspaceState(): { folders: string[]; restricted: boolean } {
  const onDisk = (vscode.workspace.workspaceFolders ?? []).filter(({ uri }) => uri.scheme === 'file');
  return { folders: onDisk.map(({ uri }) => uri.fsPath), restricted: !vscode.workspace.isTrusted };
}
