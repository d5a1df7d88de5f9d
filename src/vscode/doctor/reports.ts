import * as vscode from 'vscode';
import { oneLine } from '../../base/text.ts';

const SCHEME = 'postern-report';
const PREVIEW = 'vscode.markdown.preview.editor';
const GONE = 'This report is from an earlier window. Make it again from the menu of the server.';

/** Read-only Markdown pages. A report under the same title takes the place of the last. */
export class Reports {
  private readonly texts = new Map<string, string>();
  private readonly changed = new vscode.EventEmitter<vscode.Uri>();
  private readonly provider = vscode.workspace.registerTextDocumentContentProvider(SCHEME, {
    onDidChange: this.changed.event,
    provideTextDocumentContent: ({ path }) => this.texts.get(path) ?? GONE,
  });

  async show(title: string, markdown: string): Promise<void> {
    const uri = vscode.Uri.from({ scheme: SCHEME, path: `/${oneLine(title).replaceAll('/', '∕')}.md` });
    this.texts.set(uri.path, markdown);
    this.changed.fire(uri);
    await vscode.workspace.openTextDocument(uri);
    const editor = vscode.extensions.getExtension('vscode.markdown-language-features') ? PREVIEW : 'default';
    await vscode.commands.executeCommand('vscode.openWith', uri, editor);
  }

  dispose(): void {
    this.provider.dispose();
    this.changed.dispose();
  }
}
