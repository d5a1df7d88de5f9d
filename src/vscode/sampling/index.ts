import { setTimeout as sleep } from 'node:timers/promises';
import * as vscode from 'vscode';
import type { Sampler, Shell } from '../../host/types.ts';
import type { Editor } from '../editor.ts';

const MODEL_WAIT_MS = 1000;

export function samplingShell({ context }: Editor): Pick<Shell, 'sampler'> {
  let available: Promise<boolean> | undefined;
  // Some editors that run our extension have no `lm`.
  const lm = vscode.lm as typeof vscode.lm | undefined;
  if (!lm?.selectChatModels) return {};
  context.subscriptions.push(lm.onDidChangeChatModels(() => (available = undefined)));

  const sampler: Sampler = async (...request) => (await import('./sample.ts')).sample(...request);
  return {
    async sampler() {
      // Listing models can wake their providers, and a server's start must not wait long for that, or more than once.
      available ??= Promise.race([
        lm.selectChatModels().then(
          (models) => models.length > 0,
          () => false,
        ),
        sleep(MODEL_WAIT_MS, false),
      ]);
      return (await available) ? sampler : undefined;
    },
  };
}
