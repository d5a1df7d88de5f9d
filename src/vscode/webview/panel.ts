import * as vscode from 'vscode';

/** An editor tab that keeps what the user typed while it is hidden. */
export function createPanel(viewType: string, title: string, place: 'here' | 'beside'): vscode.WebviewPanel {
  // A panel that someone else's action opens must never take the keys that are being typed elsewhere.
  const where =
    place === 'here' ? { viewColumn: vscode.ViewColumn.Active } : { viewColumn: asideColumn(), preserveFocus: true };
  return vscode.window.createWebviewPanel(viewType, title, where, {
    retainContextWhenHidden: true,
    enableFindWidget: true,
  });
}

/**
 * VS Code drops the focus of a panel that closes. `handOn` gives it to the editor that is left. That takes a moment, in
 * which someone who used the pointer may have opened a menu elsewhere, so it is mainly for the keyboard.
 */
export function closePanel(panel: vscode.WebviewPanel, handOn: boolean): void {
  if (handOn) {
    // The tab goes a moment after its panel.
    const listener = vscode.window.tabGroups.onDidChangeTabs(({ closed }) => {
      if (closed.length === 0) return;
      listener.dispose();
      void vscode.commands.executeCommand('workbench.action.focusActiveEditorGroup');
    });
  }
  panel.dispose();
}

/** A column in which a panel does not cover the editor in use. */
export function asideColumn(): vscode.ViewColumn {
  const { all, activeTabGroup } = vscode.window.tabGroups;
  if (activeTabGroup.tabs.length === 0) return vscode.ViewColumn.Active;
  return all.findLast((group) => !group.isActive)?.viewColumn ?? vscode.ViewColumn.Beside;
}

export function onDidComeIntoSight(panel: vscode.WebviewPanel, listener: () => void): vscode.Disposable {
  let { visible } = panel;
  return panel.onDidChangeViewState(() => {
    const came = panel.visible && !visible;
    visible = panel.visible;
    if (came) listener();
  });
}
