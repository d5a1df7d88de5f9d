import { setTimeout as sleep } from 'node:timers/promises';
import * as vscode from 'vscode';
import type { Sampler, Shell } from '../../host/types.ts';
import type { Editor } from '../editor.ts';

const MODEL_WAIT_MS = 2000;

export function samplingShell(_editor: Editor): Pick<Shell, 'sampler'> {
  // Some editors that run our extension have no `lm`.
  const lm = vscode.lm as typeof vscode.lm | undefined;
  if (!lm?.selectChatModels) return {};

  const sampler: Sampler = async (...request) => (await import('./sample.ts')).sample(...request);
  let available = false;
  return {
    async sampler() {
      // Asked each time, because `onDidChangeChatModels` can't be relied on to fire.
      const listed = lm.selectChatModels().then(
        (models) => (available = models.length > 0),
        () => (available = false),
      );
      // A slow provider must not hold up a server's start, so the last answer stands in for a late one.
      await Promise.race([listed, sleep(MODEL_WAIT_MS)]);
      return available ? sampler : undefined;
    },
  };
}
