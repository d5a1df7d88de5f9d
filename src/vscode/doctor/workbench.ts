import { writeFile } from 'node:fs/promises';
import { basename, join } from 'node:path';
import * as vscode from 'vscode';
import { unwritable } from '../../base/lock.ts';
import { diffSince, snapshotText, takeSnapshot } from '../../doctor/snapshot.ts';
import type { Host } from '../../host/host.ts';
import type { ServerView } from '../../host/types.ts';
import type { Editor } from '../editor.ts';
import { working } from '../notify.ts';
import { diffMarkdown, doctorMarkdown } from './markdown.ts';
import { DoctorProblems } from './problems.ts';
import { Reports } from './reports.ts';

const SNAPSHOTS = { 'Catalog snapshots': ['json'] };

/** What a server's menu offers its author. */
export class Workbench {
  private readonly host: Host;
  private readonly reports = new Reports();
  private readonly problems: DoctorProblems;
  private readonly examining = new Set<string>();

  constructor({ context, host }: Editor) {
    this.host = host;
    this.problems = new DoctorProblems(host);
    context.subscriptions.push(this.reports, this.problems);
  }

  async examine(server: ServerView): Promise<void> {
    const { name } = server;
    if (this.examining.has(name)) return;
    this.examining.add(name);
    const report = await working(`Checking ${name}…`, async (signal) =>
      (await import('../../doctor/doctor.ts')).runDoctor(this.host, name, { signal }),
    ).finally(() => this.examining.delete(name));
    this.problems.set(server, report.findings);
    await this.reports.show(`Doctor: ${name}`, doctorMarkdown(report));
  }

  async saveSnapshot(server: ServerView): Promise<void> {
    const target = await vscode.window.showSaveDialog({
      title: 'Save Catalog Snapshot',
      defaultUri: this.snapshotOf(server),
      filters: SNAPSHOTS,
    });
    if (!target) return;
    const snapshot = await working(`Listing ${server.name}…`, (signal) => takeSnapshot(this.host, server.name, signal));
    await writeFile(target.fsPath, snapshotText(snapshot)).catch((error: unknown) => {
      throw unwritable(target.fsPath, error);
    });
    await vscode.window.showTextDocument(target);
  }

  async compare(server: ServerView): Promise<void> {
    const [file] =
      (await vscode.window.showOpenDialog({
        title: 'Compare with Snapshot',
        openLabel: 'Compare',
        defaultUri: this.snapshotOf(server),
        filters: SNAPSHOTS,
      })) ?? [];
    if (!file) return;
    const { name } = server;
    const changes = await working(`Listing ${name}…`, (signal) => diffSince(this.host, name, file.fsPath, signal));
    await this.reports.show(`Changes: ${name}`, diffMarkdown(name, basename(file.fsPath), changes));
  }

  private snapshotOf({ name, source }: ServerView): vscode.Uri {
    const folder = source.scope === 'workspace' ? source.folder : (this.host.options.folders[0] ?? source.folder);
    return vscode.Uri.file(join(folder, `${name.replace(/[^\w.-]+/g, '-')}.snapshot.json`));
  }
}
