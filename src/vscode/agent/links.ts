import * as vscode from 'vscode';
import type { LinkIntent } from '../../../webview/agent/messages.ts';
import type { Task } from '../../agent/types.ts';

/** Opens what a link in the view stands for. The page can name only what the task itself holds. */
export function followLink({ state, entries }: Task, link: LinkIntent): unknown {
  const run = vscode.commands.executeCommand;
  switch (link.type) {
    case 'showCalls':
      return run('postern.filterHistory', `trace:${state.traceId}`);
    case 'showFrames':
      return run('postern.showFrames', { filter: `trace:${state.traceId}` });
    case 'showPlan':
      return state.plans.includes(link.id) && run('postern.showPlan', link.id);
    case 'openFile':
      return (
        state.filesChanged.some(({ path }) => path === link.path) && run('vscode.open', vscode.Uri.file(link.path))
      );
    case 'card': {
      const card = entries.find(({ id }) => id === link.id);
      if (card?.kind !== 'call' || !card.callId) return undefined;
      if (link.action === 'frames') return run('postern.showFrames', { filter: `call:${card.callId}` });
      if (link.action === 'changes')
        return run('postern.showCallChanges', { entry: { id: card.callId, tool: card.name } });
      return card.name === 'propose_plan' ? run('postern.showPlan', card.callId) : run('postern.showApprovals');
    }
  }
}
