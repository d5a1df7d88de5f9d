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
import { RowProvider } from '../rows.ts';
import { type StampedRow, updateInPlace } from './changedRows.ts';
import { traceRows } from './traceRows.ts';

const PAGE = 100;
const POLL_MS = 500;
/**
 * A list that is replaced at every look can't be read or clicked, and the editor keeps a little memory for each row that
 * it has ever drawn. So once that has happened this often, the looks come less often.
 */
const BUSY = { after: 10, pollMs: 5000 };
/** Some file systems round the time of a write down by this much. */
const CLOCK_SLACK_MS = 2000;

const OLDER: StampedRow = {
  label: 'Show Older Calls',
  icon: 'ellipsis',
  command: ['postern.showMoreHistory'],
  stamp: '',
};

/** The newest calls of every window and the CLI. It reads the audit only while it can be seen. */
export class HistoryView implements vscode.Disposable {
  private rows: StampedRow[] = [];
  private readonly provider = new RowProvider(() => this.rows);
  private readonly view = this.provider.createView('postern.history');
  private query = '';
  private limit = PAGE;
  /** One more than `limit`, where there are more. */
  private entries: AuditEntry[] = [];
  private read: { revision: string; at: number; query: string; limit: number } | undefined;
  private stages = '';
  /** How many looks in a row have each brought a new list. */
  private newLists = 0;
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
    this.view.description = oneLine(this.query, 60);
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
    const pause = this.newLists < BUSY.after ? POLL_MS : BUSY.pollMs;
    const timer = setTimeout(
      () => void this.refresh().then(() => this.timer === timer && this.follow()),
      this.read || this.view.message ? pause : 0,
    );
    this.timer = timer;
  }

  private async load(): Promise<void> {
    const { query, limit } = this;
    const matches = compileFilter(parseFilter(query));
    const live = (await liveCalls(this.home)).filter(matches).slice(0, limit);
    const first = !this.read;
    const changed = await this.loadAudit(query, limit, matches);
    const stages = JSON.stringify(live);
    const replaced =
      (changed || stages !== this.stages) &&
      this.draw(withLive(this.entries.slice(0, limit), live), this.entries.length > limit);
    this.stages = stages;
    this.newLists = replaced ? this.newLists + 1 : 0;
    if (first) await vscode.commands.executeCommand('setContext', 'postern.historyLoaded', true);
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

  /** Draws only what has changed, since a redraw closes a tooltip. True if that took a new list. */
  private draw(calls: ShownCall[], more: boolean): boolean {
    const rows = [...traceRows(calls, checkpointStates(this.home)), ...(more ? [OLDER] : [])];
    const changed = updateInPlace(this.rows, rows);
    if (changed) {
      for (const row of changed) this.provider.redraw(row);
      return false;
    }
    this.rows = rows;
    this.provider.redraw();
    return true;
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
