import * as vscode from 'vscode';
import { revealHidden } from '../../base/text.ts';
import type { ConfigProblem } from '../../config/types.ts';
import type { Editor } from '../editor.ts';

/** Keeps the Problems view in step with the config files. */
export function registerDiagnostics({ context, host }: Editor): void {
  const collection = vscode.languages.createDiagnosticCollection('postern-config');
  const update = (): void => {
    const { Error, Warning } = vscode.DiagnosticSeverity;
    const ofServers = host.servers.list().flatMap(({ name, disabled, problems, warnings }) => [
      // What is wrong with a server that is switched off stops nothing.
      ...problems.map((problem) => entry(problem, disabled ? Warning : Error, name)),
      ...warnings.map((warning) => entry(warning, Warning, name)),
    ]);
    collection.clear();
    collection.set([...host.servers.problems().map((problem) => entry(problem, Error)), ...ofServers]);
  };
  const first = setTimeout(update);
  context.subscriptions.push(
    collection,
    { dispose: () => clearTimeout(first) },
    host.servers.onDidChange((server) => server === undefined && update()),
    // An open file that changed on disk may be read again after our update, which would shift the marks.
    vscode.workspace.onDidChangeTextDocument(
      ({ document }) => !document.isDirty && collection.has(document.uri) && update(),
    ),
  );
}

function entry(
  { file, line, message }: ConfigProblem,
  severity: vscode.DiagnosticSeverity,
  server?: string,
): [vscode.Uri, vscode.Diagnostic[]] {
  // The editor ends a range where its line does.
  const range = new vscode.Range(line - 1, 0, line - 1, 10_000);
  const diagnostic = new vscode.Diagnostic(range, revealHidden(server ? `${server}: ${message}` : message), severity);
  diagnostic.source = 'Postern';
  return [vscode.Uri.file(file), [diagnostic]];
}
