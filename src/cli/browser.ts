import { spawn } from 'node:child_process';
import type { SignInBrowser } from '../mcp/types.ts';
import { askLine, say } from './terminal.ts';

/** Shows the sign-in page's address, and opens it if the user agrees. */
export function terminalBrowser(server: string): SignInBrowser {
  return {
    async open(url, signal) {
      say(`${server} asks you to sign in at ${url.host}:\n\n  ${url.href}\n`);
      const answer = await askLine('Open it in your browser? [Y/n] ', signal);
      if (answer === undefined || !/^(y|yes|)$/i.test(answer.trim())) return false;
      openInBrowser(url);
      say('Waiting for the browser. Press Ctrl+C to give up.');
      return true;
    },
  };
}

/** No shell takes part, since a server wrote the address. */
export function openInBrowser(url: URL): void {
  const [command, ...args] = browserCommand(process.platform, process.env);
  spawn(command, [...args, url.href], { stdio: 'ignore', detached: true })
    .on('error', () => say(`Can't run ${command}. Open the address above yourself.`))
    .unref();
}

export function browserCommand(platform: NodeJS.Platform, env: NodeJS.ProcessEnv): [string, ...string[]] {
  if (env.BROWSER) return [env.BROWSER];
  if (platform === 'win32') return ['rundll32', 'url.dll,FileProtocolHandler'];
  return [platform === 'darwin' ? 'open' : 'xdg-open'];
}
