import * as vscode from 'vscode';
import { OtlpSettingsFile, problemInEndpoint } from '../../records/otlp/settings.ts';
import { plainMessage } from '../notify.ts';

export async function askForEndpoint(home: string): Promise<void> {
  const file = new OtlpSettingsFile(home);
  const before = file.read().endpoint;
  const answer = await vscode.window.showInputBox({
    title: 'Export Traces',
    value: before,
    placeHolder: 'http://localhost:4318',
    prompt: 'The URL of an OTLP/HTTP collector, for every window and the CLI. Leave it empty to export nothing.',
    validateInput: (text) => (text.trim() ? problemInEndpoint(text.trim()) : undefined),
  });
  const endpoint = answer?.trim() || undefined;
  if (answer === undefined || endpoint === before) return;
  await file.write({ endpoint });
  const news = endpoint
    ? `Spans and audit events now go to ${endpoint}, without arguments.`
    : 'Nothing is exported now.';
  void vscode.window.showInformationMessage(plainMessage(news));
}
