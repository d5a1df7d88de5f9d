import { randomUUID } from 'node:crypto';
import * as vscode from 'vscode';
import { PosternError } from '../../base/errors.ts';
import { withInspector } from '../../base/process/inspector.ts';
import type { Host } from '../../host/host.ts';
import type { ServerView } from '../../host/types.ts';
import { plainLabel, showFailure } from '../notify.ts';
import { trustBeforeStart } from '../servers/trust.ts';

export async function debugServer(host: Host, server: ServerView): Promise<void> {
  // Refuses what can't be debugged before anything is asked or stopped.
  const { cwd } = withInspector(server.launch);
  if (!(await trustBeforeStart(host, server))) return;
  await host.servers.restart(server.name, (address) => attach(server.name, cwd, address).catch(showFailure));
}

/** Resolves when the session ends. */
async function attach(server: string, cwd: string, address: string): Promise<void> {
  const posternId = randomUUID();
  let listener: vscode.Disposable | undefined;
  const ended = new Promise<void>((resolve) => {
    listener = vscode.debug.onDidTerminateDebugSession(({ configuration, parentSession }) => {
      if (configuration.posternId === posternId && !parentSession) resolve();
    });
  });
  try {
    const folder = vscode.workspace.getWorkspaceFolder(vscode.Uri.file(cwd));
    const configuration = {
      posternId,
      type: 'node',
      request: 'attach',
      name: literal(plainLabel(`MCP: ${server}`)),
      websocketAddress: address,
      cwd: literal(cwd) === cwd ? cwd : undefined,
      continueOnAttach: true,
      // A child that inherits the option announces its own address.
      autoAttachChildProcesses: false,
      skipFiles: ['<node_internals>/**'],
    };
    // Saving every open file first, as a debug session does by default, would set off another watch restart.
    if (!(await vscode.debug.startDebugging(folder, configuration, { suppressSaveBeforeStart: true }))) {
      const advice = 'Trust the workspace, and enable the built-in JavaScript Debugger extension.';
      throw new PosternError('unsupported', `The debugger did not attach to ${server}.`, advice);
    }
    await ended;
  } finally {
    listener?.dispose();
  }
}

/** The editor fills in `${command:…}` anywhere in a debug configuration. */
function literal(text: string): string {
  return text.replaceAll('${', '$ {');
}
