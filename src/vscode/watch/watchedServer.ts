import { dirname, relative, sep } from 'node:path';
import * as vscode from 'vscode';
import { PosternError } from '../../base/errors.ts';
import { isFolder } from '../../base/realPath.ts';
import { diffCatalogs } from '../../doctor/diff/catalog.ts';
import type { Host } from '../../host/host.ts';
import type { UserCall } from '../../host/types.ts';
import type { Catalog } from '../../mcp/types.ts';
import { plainMessage, showFailure } from '../notify.ts';
import { isActive } from '../servers/status.ts';
import { offerAfterRestart, reportFailure } from './offers.ts';

/** A build writes many files, one after another. */
const QUIET_MS = 250;
const MAX_UNSAVED_RESTARTS = 10;
const LOOP_WINDOW_MS = 60_000;
const NEVER_SOURCE = /(?:^|\/)(?:node_modules|\.git|__pycache__)(?:\/|$)/;

/** Restarts one trusted server when its files change. One that the user has stopped stays stopped. */
export class WatchedServer {
  private readonly listeners: Array<{ dispose(): unknown }>;
  private timer: NodeJS.Timeout | undefined;
  private lastCall: UserCall | undefined;
  /** What it offered before the restarts that are under way. */
  private before: Catalog | undefined;
  private restarting = 0;
  /** When it restarted since the user last saved. */
  private unsaved: number[] = [];

  constructor(
    private readonly host: Host,
    private readonly name: string,
    globs: string[],
  ) {
    this.listeners = [
      ...globs.flatMap((glob) => this.watch(glob)),
      vscode.workspace.onDidSaveTextDocument(() => (this.unsaved = [])),
      host.onUserCall((call) => {
        const refused = 'failure' in call.outcome && ['denied', 'cancelled'].includes(call.outcome.failure.code);
        if (call.server === name && !refused) this.lastCall = call;
      }),
    ];
  }

  dispose(): void {
    clearTimeout(this.timer);
    for (const listener of this.listeners) listener.dispose();
  }

  private watch(glob: string): vscode.Disposable[] {
    // The part that exists is a path and no pattern, even if a folder's name has brackets in it.
    let base = glob;
    while (!isFolder(base) && dirname(base) !== base) base = dirname(base);
    const below = (path: string): string => relative(base, path).replaceAll(sep, '/');
    const watcher = vscode.workspace.createFileSystemWatcher(
      new vscode.RelativePattern(vscode.Uri.file(base), below(glob) || '**'),
    );
    let missing = base !== glob;
    const onChange = ({ fsPath }: vscode.Uri): void => {
      if (NEVER_SOURCE.test(below(fsPath))) return;
      // A folder that the first build makes was only a name until now, and a name matches nothing inside it.
      if (missing && isFolder(glob)) {
        missing = false;
        this.listeners.push(...this.watch(glob));
      }
      clearTimeout(this.timer);
      this.timer = setTimeout(() => void this.restart().catch(showFailure), QUIET_MS);
    };
    return [watcher, watcher.onDidChange(onChange), watcher.onDidCreate(onChange), watcher.onDidDelete(onChange)];
  }

  private async restart(): Promise<void> {
    const { host, name } = this;
    const view = host.servers.get(name);
    if ((!isActive(view) && view.state !== 'failed' && this.restarting === 0) || this.isLooping()) return;
    const before = (this.before ??= view.catalog);
    let after: Catalog;
    this.restarting++;
    try {
      after = await host.servers.restart(name);
    } catch (error) {
      const failure = PosternError.from(error);
      if (failure.code !== 'cancelled') void reportFailure(name, failure);
      return;
    } finally {
      if (--this.restarting === 0) this.before = undefined;
    }
    const diff = diffCatalogs(host.redactor.maskValue(before ?? after), host.redactor.maskValue(after));
    await offerAfterRestart(host, name, diff, () => this.lastCall);
  }

  /** A server that writes to a watched file as it starts would restart for ever. */
  private isLooping(): boolean {
    const now = performance.now();
    this.unsaved = [...this.unsaved.filter((time) => now - time < LOOP_WINDOW_MS), now];
    if (this.unsaved.length === MAX_UNSAVED_RESTARTS + 1) {
      const message = `The files of ${this.name} keep changing, so it is not restarted until you next save. If it writes them itself, narrow its "watch".`;
      void vscode.window.showWarningMessage(plainMessage(message));
    }
    return this.unsaved.length > MAX_UNSAVED_RESTARTS;
  }
}
