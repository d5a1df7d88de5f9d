import type { Shell } from '../../host/types.ts';
import type { Editor } from '../editor.ts';
import { registerCommand, showFailure } from '../notify.ts';
import type { PlanRow } from './planRows.ts';

export function registerPlans(editor: Editor): void {
  const { plans } = editor.host;
  registerCommand(editor, 'postern.showPlan', async (id?: unknown) => {
    const wanted = typeof id === 'string' ? id : undefined;
    if ((await import('./proposalPanel.ts')).revealProposal(wanted)) return;
    await (await import('./reportPanel.ts')).showReport(editor, wanted);
  });
  registerCommand(editor, 'postern.revokePlan', (row: PlanRow) => plans.revoke(row.planId));
  editor.context.subscriptions.push(
    plans.onDidEnd(
      ({ id }) => void import('./reportPanel.ts').then(({ tellOfEnd }) => tellOfEnd(editor, id)).catch(showFailure),
    ),
  );
}

export function planShell(editor: Editor): Pick<Shell, 'approvePlan'> {
  return {
    approvePlan: async (request, signal) => (await import('./proposalPanel.ts')).askInPanel(editor, request, signal),
  };
}
