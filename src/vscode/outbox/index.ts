import type { Editor } from '../editor.ts';
import { registerCommand, showFailure } from '../notify.ts';
import type { OutboxRow, OutboxView } from './view.ts';

export function registerOutbox(editor: Editor): void {
  const { deliveries } = editor.host;
  let loading: Promise<OutboxView> | undefined;
  const view = (): Promise<OutboxView> =>
    (loading ??= import('./view.ts').then(({ OutboxView }) => new OutboxView(editor)));
  const refresh = (): void => void view().then((shown) => shown.refresh(), showFailure);
  editor.context.subscriptions.push(
    deliveries.onDidChange(refresh),
    deliveries.onDidFail((failure) => void view().then((shown) => shown.tell(failure))),
  );
  if (deliveries.hasQueued) refresh();

  const actions = (): Promise<typeof import('./actions.ts')> => import('./actions.ts');
  registerCommand(editor, 'postern.sendOutbox', async () => (await actions()).send(editor.host));
  registerCommand(editor, 'postern.showQueuedCall', async (row?: OutboxRow) =>
    (await actions()).show(editor.host, row?.call),
  );
  registerCommand(editor, 'postern.cancelQueuedCall', async (row: OutboxRow) =>
    (await actions()).cancel(editor.host, row.call),
  );
  registerCommand(editor, 'postern.settleQueuedCall', async (row: OutboxRow) =>
    (await actions()).settle(editor.host, row.call),
  );
}
