import * as vscode from 'vscode';
import { oneLine } from '../../base/text.ts';
import { DOCTOR_RULES } from '../../doctor/rules.ts';
import type { DoctorFinding } from '../../doctor/types.ts';
import type { Host } from '../../host/host.ts';
import type { ServerView } from '../../host/types.ts';

/** Each server's latest findings, in the Problems view on its entry, until it is checked again or its launch changes. */
export class DoctorProblems {
  private readonly collection = vscode.languages.createDiagnosticCollection('postern-doctor');
  private readonly latest = new Map<string, { fingerprint: string; findings: DoctorFinding[] }>();
  private readonly following: { dispose(): void };

  constructor(private readonly host: Host) {
    this.following = host.servers.onDidChange((server) => server === undefined && this.update());
  }

  set({ name, fingerprint }: ServerView, findings: DoctorFinding[]): void {
    this.latest.set(name, { fingerprint, findings });
    this.update();
  }

  dispose(): void {
    this.following.dispose();
    this.collection.dispose();
  }

  private update(): void {
    const entries = this.host.servers.list().flatMap((server): Array<[vscode.Uri, vscode.Diagnostic[]]> => {
      const { fingerprint, findings = [] } = this.latest.get(server.name) ?? {};
      if (fingerprint !== server.fingerprint) return [];
      return [[vscode.Uri.file(server.source.file), findings.map((finding) => diagnosticOf(server, finding))]];
    });
    this.collection.clear();
    this.collection.set(entries);
  }
}

function diagnosticOf({ name, source }: ServerView, finding: DoctorFinding): vscode.Diagnostic {
  const { Error, Warning } = vscode.DiagnosticSeverity;
  // The editor ends a range where its line does.
  const range = new vscode.Range(source.line - 1, 0, source.line - 1, 10_000);
  const text = `${oneLine(name)}: ${DOCTOR_RULES[finding.rule].title}. ${finding.message} ${finding.suggestion}`;
  const diagnostic = new vscode.Diagnostic(range, text, finding.severity === 'error' ? Error : Warning);
  diagnostic.source = 'Postern doctor';
  diagnostic.code = { value: finding.rule, target: vscode.Uri.parse(finding.spec) };
  return diagnostic;
}
