import * as vscode from 'vscode';
import { PosternError } from '../../base/errors.ts';
import { isObject } from '../../base/json.ts';
import type { Shell } from '../../host/types.ts';
import type { Editor } from '../editor.ts';
import { registerCommand } from '../notify.ts';
import type { Runners } from './runners.ts';

const COMMANDS = [
  { id: 'postern.openTool', kind: 'tool', key: 'tool' },
  { id: 'postern.openPrompt', kind: 'prompt', key: 'prompt' },
  { id: 'postern.openTemplate', kind: 'template', key: 'uriTemplate' },
] as const;

export function registerRunner(editor: Editor): void {
  let runners: Promise<Runners> | undefined;
  const load = (): Promise<Runners> => (runners ??= import('./runners.ts').then(({ Runners }) => new Runners(editor)));
  editor.context.subscriptions.push(
    vscode.window.registerWebviewPanelSerializer('postern.runner', {
      deserializeWebviewPanel: async (panel, state) => (await load()).restore(panel, state),
    }),
  );
  for (const { id, kind, key } of COMMANDS) {
    registerCommand(editor, id, async (given: unknown) => {
      const { server, [key]: name, args } = isObject(given) ? given : ({} as Record<string, unknown>);
      if (typeof server !== 'string' || typeof name !== 'string') {
        throw new PosternError('usage', `${id} takes { server, ${key} }.`, 'Open it from the Servers view.');
      }
      await (await load()).open({ kind, server, name }, args);
    });
  }
}

export function elicitationShell(editor: Editor): Pick<Shell, 'elicit'> {
  return {
    elicit: async (server, params, signal) => (await import('./question.ts')).askUser(editor, server, params, signal),
  };
}
