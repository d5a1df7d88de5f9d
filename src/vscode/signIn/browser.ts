import * as vscode from 'vscode';
import type { SignInBrowser } from '../../mcp/types.ts';
import { openInBrowser } from '../externalBrowser.ts';
import { externalUrl } from '../externalUrl.ts';
import { plainMessage, working } from '../notify.ts';

export function editorBrowser(server: string, isRequested: () => boolean): SignInBrowser {
  return {
    get requested() {
      return isRequested();
    },

    externalUrl,

    async open(url, signal) {
      const name = plainMessage(server, 80);
      if (!isRequested()) {
        const question = `The MCP server ${name} asks you to sign in at ${url.host}.`;
        if (!(await vscode.window.showInformationMessage(question, 'Sign In')) || signal.aborted) return false;
      }
      if (!(await openInBrowser(url.href))) return false;
      return waitForBrowser(`Signing in to ${name}. Continue in your browser.`, signal);
    },
  };
}

/** Resolves to true once the sign-in is over, and to false if the user gives up first. */
function waitForBrowser(title: string, over: AbortSignal): Promise<boolean> {
  return working(
    title,
    (cancelled) =>
      new Promise((resolve) => {
        if (over.aborted) resolve(true);
        over.addEventListener('abort', () => resolve(true));
        cancelled.addEventListener('abort', () => resolve(false));
      }),
  );
}
