import { existsSync } from 'node:fs';
import * as vscode from 'vscode';
import { count } from '../../base/text.ts';
import { changeUserList, userList } from '../../config/changes.ts';
import { DIALECTS, POSTERN } from '../../config/dialects.ts';
import { editJsonc } from '../../config/edit.ts';
import type { Host } from '../../host/host.ts';
import { pickTarget } from './questions.ts';
import { SOURCES_SETTING, sourcesOffInSettings } from './settings.ts';

export async function openConfig(host: Host): Promise<void> {
  const target = await pickTarget(host, 'Open Configuration File', 'Choose whose servers to edit');
  if (!target) return;
  if (!existsSync(target.file))
    await editJsonc(target.file, (current) => (current ? [] : [{ path: [POSTERN.key], value: {} }]));
  await vscode.window.showTextDocument(vscode.Uri.file(target.file));
}

/** The choice goes in the user's `mcp.json`, which the command line reads too. */
export async function chooseSources(host: Host): Promise<void> {
  const { home } = host.options;
  const inSettings = sourcesOffInSettings();
  const off = new Set([...inSettings, ...userList(home, 'disabledSources')]);
  const hosts = host.servers.list().map(({ source, alsoIn }) => [source, ...alsoIn].map((place) => place.host));
  const items = DIALECTS.filter((dialect) => dialect !== POSTERN).map(({ id, label }) => {
    const found = hosts.filter((ids) => ids.includes(id)).length;
    return { id, label, description: found > 0 ? count(found, 'server') : '', picked: !off.has(id) };
  });
  const chosen = await vscode.window.showQuickPick(items, {
    title: 'Server Sources',
    placeHolder: 'Choose the hosts whose config files are read',
    canPickMany: true,
  });
  if (!chosen) return;
  const wanted = new Map(items.map((item) => [item.id, !chosen.includes(item)]));
  await changeUserList(home, 'disabledSources', wanted);
  const stillOff = inSettings.filter((id) => wanted.get(id));
  if (stillOff.length < inSettings.length) {
    await vscode.workspace.getConfiguration().update(SOURCES_SETTING, stillOff, vscode.ConfigurationTarget.Global);
  }
  host.servers.reload();
}
