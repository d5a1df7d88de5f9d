import * as vscode from 'vscode';
import { PosternError } from '../../base/errors.ts';
import { count, oneLine } from '../../base/text.ts';
import { diffReport, diffSummary } from '../../doctor/diff/catalog.ts';
import type { CatalogDiff } from '../../doctor/diff/types.ts';
import type { Host } from '../../host/host.ts';
import type { UserCall } from '../../host/types.ts';
import { calling, plainLabel, plainMessage } from '../notify.ts';
import { knownCallTests } from '../savedCalls/index.ts';
import { outcomeText } from '../savedCalls/outcomeText.ts';
import type { Comparison } from '../savedCalls/tests.ts';
import { showDiff, showText } from '../textDocuments.ts';

const SHOW_CHANGES = 'Show Changes';
const RERUN = 'Re-run Last Call';
const RUN_SAVED = 'Run Saved Calls';

/** Nothing is called until the user chooses, since a call may write. With nothing to offer there is no notification. */
export async function offerAfterRestart(
  host: Host,
  server: string,
  diff: CatalogDiff,
  lastCall: () => UserCall | undefined,
): Promise<void> {
  const tests = await knownCallTests();
  const changed = diff.breaking.length + diff.compatible.length > 0;
  const reruns = [...(lastCall() ? [RERUN] : []), ...(tests?.hasCallsTo(server) ? [RUN_SAVED] : [])];
  const news = `Restarted ${server}. ${changed ? diffSummary(diff) : 'Its catalog is the same'}.`;
  if (!changed && reruns.length === 0) return void vscode.window.setStatusBarMessage(plainLabel(news), 5000);

  const { showWarningMessage, showInformationMessage } = vscode.window;
  const ask = (choices: string[]): Thenable<string | undefined> =>
    (diff.breaking.length > 0 ? showWarningMessage : showInformationMessage)(plainMessage(news), ...choices);
  let choice = await ask(changed ? [SHOW_CHANGES, ...reruns] : reruns);
  if (choice === SHOW_CHANGES) {
    await showText(`${server} changes.txt`, `${diffReport(diff)}\n`);
    choice = reruns.length > 0 ? await ask(reruns) : undefined;
  }
  if (choice === RERUN) await compare(server, [await rerun(host, lastCall()!)]);
  if (choice === RUN_SAVED) await compare(server, await tests!.runCallsTo(server));
}

export async function reportFailure(server: string, { message }: PosternError): Promise<void> {
  if (await vscode.window.showErrorMessage(plainMessage(`${server} did not restart. ${message}`), 'Show Log')) {
    await vscode.commands.executeCommand('postern.showServerLog', { server });
  }
}

async function rerun(host: Host, { server, tool, args, outcome }: UserCall): Promise<Comparison> {
  const now = await calling(`Running ${tool}`, async (signal): Promise<UserCall['outcome']> => {
    try {
      const { result } = await host.callTool({ server, tool, args, caller: { name: 'user', kind: 'user' }, signal });
      return { result };
    } catch (error) {
      if (signal.aborted) throw error;
      return { failure: PosternError.from(error).toJSON() };
    }
  });
  const shown = (ended: UserCall['outcome']): string => outcomeText(host.redactor.maskValue(ended));
  return { title: oneLine(tool), before: shown(outcome), after: shown(now) };
}

async function compare(server: string, comparisons: Comparison[]): Promise<void> {
  const known = comparisons.filter(({ before }) => before !== undefined);
  const different = known.filter(({ before, after }) => before !== after);
  if (different.length === 0) {
    const verdict =
      known.length > 0 ? `${count(known.length, 'result')} as before` : 'No earlier result to compare with';
    return void vscode.window.setStatusBarMessage(plainLabel(`${server}: ${verdict}`), 8000);
  }
  const side = (which: 'before' | 'after'): string =>
    different.map((one) => `# ${one.title}\n${one[which]}`).join('\n');
  await showDiff(`${server} results (Before ↔ Now)`, {
    name: 'results.txt',
    before: side('before'),
    after: side('after'),
  });
}
