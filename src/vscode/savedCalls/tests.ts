import { existsSync } from 'node:fs';
import { LRUCache } from 'lru-cache';
import * as vscode from 'vscode';
import { PosternError } from '../../base/errors.ts';
import { oneLine, revealHidden } from '../../base/text.ts';
import { parseCalls, readCalls } from '../../doctor/savedCalls/read.ts';
import { runSavedCall } from '../../doctor/savedCalls/run.ts';
import type { CallRun, CallsFile, SavedCall } from '../../doctor/savedCalls/types.ts';
import type { Host } from '../../host/host.ts';
import type { CallsTarget } from '../../language/protocol.ts';
import type { Editor } from '../editor.ts';
import { plainLabel } from '../notify.ts';
import { outcomeText } from './outcomeText.ts';

/** One call's result, beside the one that it last gave in this window. */
export interface Comparison {
  title: string;
  before: string | undefined;
  after: string;
}

const TYPING_PAUSE_MS = 300;
const KEPT_CHARACTERS = 16 * 1024 * 1024;

/** The saved calls in the Testing view: an item for each file, and one under it for each call. */
export class CallTests {
  private readonly host: Host;
  private readonly controller = vscode.tests.createTestController('postern.savedCalls', 'MCP Saved Calls');
  private readonly profile: vscode.TestRunProfile;
  private readonly calls = new WeakMap<vscode.TestItem, SavedCall>();
  private readonly faults = new WeakMap<vscode.TestItem, CallsFile['problems']>();
  private readonly timers = new Map<string, NodeJS.Timeout>();
  private readonly results = new LRUCache<string, string>({
    maxSize: KEPT_CHARACTERS,
    sizeCalculation: (text) => text.length,
  });

  constructor({ context, host }: Editor) {
    this.host = host;
    this.profile = this.controller.createRunProfile(
      'Run',
      vscode.TestRunProfileKind.Run,
      async (request, token) => {
        await this.run(request, token);
      },
      true,
    );
    context.subscriptions.push(this.controller, { dispose: () => this.timers.forEach(clearTimeout) });
  }

  get uris(): vscode.Uri[] {
    return itemsOf(this.controller.items).map(({ uri }) => uri!);
  }

  /** The file may have come, changed or gone. */
  follow(uri: vscode.Uri): void {
    const id = uri.toString();
    clearTimeout(this.timers.get(id));
    const load = (): void => {
      this.timers.delete(id);
      void this.load(uri);
    };
    this.timers.set(id, setTimeout(load, TYPING_PAUSE_MS));
  }

  async runFile({ file, index }: CallsTarget): Promise<void> {
    const parent = await this.load(vscode.Uri.file(file));
    if (!parent) return;
    // A file with problems has no calls, and running it tells why.
    const all = index === undefined || this.faults.get(parent)?.length;
    await this.runItems(
      all ? [parent] : itemsOf(parent.children).filter((item) => this.calls.get(item)?.index === index),
    );
  }

  hasCallsTo(server: string): boolean {
    return this.callsTo(server).length > 0;
  }

  runCallsTo(server: string): Promise<Comparison[]> {
    return this.runItems(this.callsTo(server));
  }

  private callsTo(server: string): vscode.TestItem[] {
    const all = itemsOf(this.controller.items).flatMap(({ children }) => itemsOf(children));
    return all.filter((item) => this.calls.get(item)?.server === server);
  }

  private runItems(items: vscode.TestItem[]): Promise<Comparison[]> {
    return this.run(new vscode.TestRunRequest(items, undefined, this.profile, false, false));
  }

  /** Reads what the user sees: the open document, saved or not. */
  private async load(uri: vscode.Uri): Promise<vscode.TestItem | undefined> {
    const { controller } = this;
    const [id, file] = [uri.toString(), uri.fsPath];
    const open = vscode.workspace.textDocuments.find((document) => document.uri.toString() === id);
    if (!open?.isDirty && !(existsSync(file) && (open || vscode.workspace.getWorkspaceFolder(uri)))) {
      controller.items.delete(id);
      return undefined;
    }
    const { calls, problems } = await (open?.isDirty ? parseCalls(file, open.getText()) : readCalls(file)).catch(
      (error: unknown) => ({ calls: [], problems: [{ file, line: 1, message: PosternError.from(error).message }] }),
    );
    let parent = controller.items.get(id);
    if (!parent) {
      parent = controller.createTestItem(id, plainLabel(vscode.workspace.asRelativePath(uri)), uri);
      controller.items.add(parent);
    }
    this.faults.set(parent, problems);
    parent.error = problems[0] && oneLine(`Line ${problems[0].line}: ${problems[0].message}`, 300);

    // By name and not by place, so that a result stays with its call when another is put above it.
    const repeats = new Map<string, number>();
    const { children } = parent;
    const items = calls.map((call) => {
      const name = JSON.stringify([call.server, call.name]);
      repeats.set(name, (repeats.get(name) ?? 0) + 1);
      const callId = `${name}${repeats.get(name)}`;
      const item = children.get(callId) ?? controller.createTestItem(callId, plainLabel(call.name), uri);
      item.description = plainLabel(call.name === call.tool ? call.server : `${call.server} · ${call.tool}`);
      item.range = new vscode.Range(call.line - 1, 0, call.line - 1, 0);
      item.sortText = String(call.index).padStart(5, '0');
      this.calls.set(item, call);
      return item;
    });
    children.replace(items);
    return parent;
  }

  /** One call at a time and in the file's order, since a later one may rely on an earlier one. */
  private async run(request: vscode.TestRunRequest, token?: vscode.CancellationToken): Promise<Comparison[]> {
    const run = this.controller.createTestRun(request);
    const stop = new AbortController();
    const listeners = [token, run.token].map((source) => source?.onCancellationRequested(() => stop.abort()));
    const comparisons: Comparison[] = [];
    const failedStarts = new Map<string, PosternError>();
    try {
      const queue = await this.queueOf(request, run);
      for (const [item] of queue) run.enqueued(item);
      for (const [item, call] of queue) {
        if (stop.signal.aborted) break;
        run.started(item);
        const outcome = await runSavedCall(this.host, call, {
          caller: { name: 'user', kind: 'user' },
          signal: stop.signal,
          failedStarts,
        });
        if (stop.signal.aborted && outcome.failure) break;
        const title = `${vscode.workspace.asRelativePath(call.file)}: ${oneLine(call.name)}`;
        const [key, after] = [call.file + item.id, outcomeText(outcome)];
        comparisons.push({ title, before: this.results.get(key), after });
        this.results.set(key, after);
        run.appendOutput(`${oneLine(title, 300)}\n${after}\n`.replace(/\r?\n/g, '\r\n'), undefined, item);
        report(run, item, outcome);
      }
    } finally {
      for (const listener of listeners) listener?.dispose();
      run.end();
    }
    return comparisons;
  }

  private async queueOf(
    { include = itemsOf(this.controller.items), exclude = [] }: vscode.TestRunRequest,
    run: vscode.TestRun,
  ): Promise<Array<[vscode.TestItem, SavedCall]>> {
    const [wanted, unwanted] = [new Set(include), new Set(exclude)];
    const queue: Array<[vscode.TestItem, SavedCall]> = [];
    for (const file of [...new Set(include.map((item) => item.parent ?? item))].sort((a, b) =>
      a.id.localeCompare(b.id),
    )) {
      const parent = unwanted.has(file) ? undefined : await this.load(file.uri!);
      if (!parent) continue;
      const problems = this.faults.get(parent) ?? [];
      if (problems.length > 0)
        run.errored(
          parent,
          problems.map(({ line, message }) => messageAt(parent, line, message)),
        );
      const items = itemsOf(parent.children).filter(
        (item) => (wanted.has(file) || wanted.has(item)) && !unwanted.has(item),
      );
      const pairs = items.map((item): [vscode.TestItem, SavedCall] => [item, this.calls.get(item)!]);
      queue.push(...pairs.sort(([, a], [, b]) => a.index - b.index));
    }
    return queue;
  }
}

function itemsOf(collection: vscode.TestItemCollection): vscode.TestItem[] {
  return Array.from(collection, ([, item]) => item);
}

function report(
  run: vscode.TestRun,
  item: vscode.TestItem,
  { call, status, misses, failure, durationMs }: CallRun,
): void {
  if (status === 'passed') return run.passed(item, durationMs);
  if (failure)
    return run.errored(item, messageAt(item, call.line, `${failure.message} ${failure.suggestion}`), durationMs);
  const messages = misses.map(({ line, message, expected, actual }) =>
    Object.assign(messageAt(item, line, message), {
      expectedOutput: expected && revealHidden(expected),
      actualOutput: actual && revealHidden(actual),
    }),
  );
  run.failed(item, messages, durationMs);
}

function messageAt({ uri }: vscode.TestItem, line: number, text: string): vscode.TestMessage {
  const message = new vscode.TestMessage(revealHidden(text));
  message.location = new vscode.Location(uri!, new vscode.Position(line - 1, 0));
  return message;
}
