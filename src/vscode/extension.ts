import { setImmediate as nextTurn } from 'node:timers/promises';
import type { ExtensionContext } from 'vscode';
import type { PosternApi } from './api.ts';

let close: (() => Promise<void>) | undefined;

/** Takes several turns, so that other extensions go on. The editor holds our commands and views until it resolves. */
export async function activate(context: ExtensionContext): Promise<PosternApi> {
  await nextTurn();
  await import('../host/host.ts');
  await nextTurn();
  const features = await import('./features.ts');
  await nextTurn();
  close = features.close;
  return features.open(context);
}

export async function deactivate(): Promise<void> {
  await close?.();
}
