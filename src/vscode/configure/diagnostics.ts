import * as vscode from 'vscode';
import { revealHidden } from '../../base/text.ts';
import type { ConfigProblem } from '../../config/types.ts';
import type { Editor } from '../editor.ts';

/** The codes with which the editor's JSON support objects to a trailing comma or a comment, which we accept. */
const MATTERS_OF_STYLE = new Set<unknown>([519, 521]);

/** Keeps the Problems view in step with the config files. */
export function registerDiagnostics({ context, host }: Editor): void {
  const collection = vscode.languages.createDiagnosticCollection('postern-config');
  /** For each file with problems, the lines that were left to the editor's JSON support. */
  let ceded = new Map<string, number[]>();
  const update = (): void => {
    const { Error, Warning } = vscode.DiagnosticSeverity;
    const ofServers = host.servers.list().flatMap(({ name, disabled, problems, warnings }) => [
      // What is wrong with a server that is switched off stops nothing.
      ...problems.map((problem) => entry(problem, disabled ? Warning : Error, name)),
      ...warnings.map((warning) => entry(warning, Warning, name)),
    ]);
    const entries = [...host.servers.problems().map((problem) => entry(problem, Error)), ...ofServers];
    const files = new Map(entries.map(([uri]) => [uri.toString(), uri]));
    ceded = new Map([...files].map(([id, uri]) => [id, linesMarkedAsJson(uri)]));
    collection.clear();
    collection.set(entries.filter(([uri, [mark]]) => !ceded.get(uri.toString())?.includes(mark!.range.start.line)));
  };
  const isOutdated = (uri: vscode.Uri): boolean => {
    const id = uri.toString();
    const lines = ceded.get(id);
    if (!lines || lines.join() === linesMarkedAsJson(uri).join()) return false;
    // Our lines are those of the saved file.
    return !vscode.workspace.textDocuments.some((document) => document.isDirty && document.uri.toString() === id);
  };
  const first = setTimeout(update);
  context.subscriptions.push(
    collection,
    { dispose: () => clearTimeout(first) },
    host.servers.onDidChange((server) => server === undefined && update()),
    vscode.languages.onDidChangeDiagnostics(({ uris }) => uris.some(isOutdated) && update()),
    // An open file that changed on disk may be read again after our update, which would shift the marks.
    vscode.workspace.onDidChangeTextDocument(
      ({ document }) => !document.isDirty && ceded.has(document.uri.toString()) && update(),
    ),
  );
}

/** In an open file, the editor marks faults of syntax and of our schema itself. The latter have no source. */
function linesMarkedAsJson(uri: vscode.Uri): number[] {
  return vscode.languages
    .getDiagnostics(uri)
    .filter(({ source, code }) => (!source || /^jsonc?$/.test(source)) && !MATTERS_OF_STYLE.has(code))
    .map(({ range }) => range.start.line);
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
