import * as vscode from 'vscode';
import { messageOf, PosternError } from '../../base/errors.ts';
import { oneLine, sentence } from '../../base/text.ts';
import { cluesOf } from '../../records/audit/clues.ts';
import { compileFilter, parseFilter } from '../../records/audit/filter.ts';
import { auditRevision, latestCalls } from '../../records/audit/read.ts';
import { withLive, type ShownCall } from '../../records/audit/tree.ts';
import { liveCalls } from '../../records/live.ts';
import type { AuditEntry } from '../../records/types.ts';
import { checkpointStates } from '../../records/undo/shelf.ts';
import { plainMessage } from '../notify.ts';
import { type Row, RowProvider } from '../rows.ts';
import { traceRows } from './traceRows.ts';

const PAGE = 100;
const POLL_MS = 500;
/** Some file systems round the time of a write down by this much. */
const CLOCK_SLACK_MS = 2000;

/** Rows keep their identity, so that a new call disturbs neither the selection nor what is expanded. */
class KeyedRows extends RowProvider {
  override getTreeItem(row: Row & { key?: string }): vscode.TreeItem {
    return Object.assign(super.getTreeItem(row), { id: row.key });
  }
}

/** The newest calls of every window and the CLI. It reads the audit only while it can be seen. */
export class HistoryView implements vscode.Disposable {
  private rows: Row[] = [];
  private readonly provider = new KeyedRows(() => this.rows);
  private readonly view = vscode.window.createTreeView('postern.history', { treeDataProvider: this.provider });
  private query = '';
  private limit = PAGE;
  /** One more than `limit`, where there are more. */
  private entries: AuditEntry[] = [];
  private read: { revision: string; at: number; query: string; limit: number } | undefined;
  private stages = '';
  private drawn = '';
  private reading = Promise.resolve();
  private timer: NodeJS.Timeout | undefined;

  constructor(private readonly home: string) {
    this.view.onDidChangeVisibility(() => this.follow());
    this.follow();
  }

  dispose(): void {
    clearTimeout(this.timer);
    this.view.dispose();
  }

  async filter(query: string): Promise<void> {
    compileFilter(parseFilter(query));
    this.query = query.trim();
    this.limit = PAGE;
    await vscode.commands.executeCommand('setContext', 'postern.historyFiltered', this.query !== '');
    await vscode.commands.executeCommand('postern.history.focus');
    await vscode.window.withProgress({ location: { viewId: 'postern.history' } }, () => this.refresh());
  }

  async askForFilter(): Promise<void> {
    const query = await vscode.window.showInputBox({
      title: 'Filter History',
      value: this.query,
      placeHolder: 'server:files tool:write_* -outcome:ok',
      prompt: 'Any text, or server: tool: caller: outcome: decision: id: trace: is:changed is:flagged is:stalled.',
      validateInput: problemIn,
    });
    if (query !== undefined) await this.filter(query);
  }

  showMore(): Promise<void> {
    this.limit += PAGE;
    return this.refresh();
  }

  refresh(): Promise<void> {
    this.reading = this.reading
      .then(() => this.load())
      .then(
        () => void (this.view.message = undefined),
        (error: unknown) => void (this.view.message = plainMessage(`Can't read the audit: ${messageOf(error)}`)),
      );
    return this.reading;
  }

  // Polled, because the state folder may not exist yet, and because a writer's death changes no file.
  private follow(): void {
    clearTimeout(this.timer);
    if (!this.view.visible) return;
    const timer = setTimeout(
      () => void this.refresh().then(() => this.timer === timer && this.follow()),
      this.read || this.view.message ? POLL_MS : 0,
    );
    this.timer = timer;
  }

  private async load(): Promise<void> {
    const { query, limit } = this;
    const matches = compileFilter(parseFilter(query));
    const live = (await liveCalls(this.home)).filter(matches).slice(0, limit);
    const changed = await this.loadAudit(query, limit, matches);
    const stages = JSON.stringify(live);
    if (!changed && stages === this.stages) return;
    this.stages = stages;
    await this.draw(query, withLive(this.entries.slice(0, limit), live), this.entries.length > limit);
  }

  private async loadAudit(query: string, limit: number, matches: (entry: AuditEntry) => boolean): Promise<boolean> {
    const { read } = this;
    const now = { revision: auditRevision(this.home), at: Date.now(), query, limit };
    const sameQuestion = read?.query === query && read.limit === limit;
    if (sameQuestion && read.revision === now.revision) return false;
    // A narrow filter reads the whole audit once. After that, only the files that have grown are read.
    const known = sameQuestion && this.entries.every(({ outcome }) => outcome !== 'pending') ? read : undefined;
    const fresh = await latestCalls(this.home, limit + 1, matches, {
      writtenSince: known && known.at - CLOCK_SLACK_MS,
      holding: cluesOf(parseFilter(query)),
    });
    const seen = new Set(fresh.map(({ id }) => id));
    this.entries = [...fresh, ...(known ? this.entries.filter(({ id }) => !seen.has(id)) : [])]
      .sort((a, b) => Date.parse(b.time) - Date.parse(a.time))
      .slice(0, limit + 1);
    this.read = now;
    return true;
  }

  private async draw(query: string, calls: ShownCall[], more: boolean): Promise<void> {
    const states = checkpointStates(this.home);
    const picture = JSON.stringify([
      query,
      more,
      this.stages,
      calls.map(({ id, outcome }) => [id, outcome, states.get(id)]),
    ]);
    // A redraw closes the tooltip that the user may be reading.
    if (picture === this.drawn) return;
    this.drawn = picture;
    this.rows = traceRows(calls, states);
    if (more) {
      this.rows.push({ label: 'Show Older Calls', icon: 'ellipsis', command: ['postern.showMoreHistory'] });
    }
    this.view.description = oneLine(query, 60);
    this.provider.redraw();
    await vscode.commands.executeCommand('setContext', 'postern.historyLoaded', true);
  }
}

function problemIn(query: string): string | undefined {
  try {
    compileFilter(parseFilter(query));
    return undefined;
  } catch (error) {
    const { message, suggestion } = PosternError.from(error);
    return plainMessage(`${sentence(message)} ${suggestion}`);
  }
}
