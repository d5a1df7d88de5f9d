import { PosternError } from '../../base/errors.ts';
import type { SignInBrowser } from '../../mcp/types.ts';
import { openInBrowser } from '../browser.ts';
import type { Command } from '../command.ts';
import { say } from '../terminal.ts';

export const command: Command = {
  options: { 'no-browser': { type: 'boolean' } },
  positionals: [1, 1],
  async run(context) {
    const [server] = context.positionals as [string];
    const host = await context.host();
    const { launch } = host.servers.get(server);
    if (launch && !('headers' in launch)) {
      const suggestion = 'Sign-in is for HTTP servers. Give others their credentials in "env".';
      throw new PosternError('usage', `${server} is not an HTTP server.`, suggestion);
    }

    let asked = false;
    // The command itself is the consent, so this works without a terminal too.
    const browser: SignInBrowser = {
      requested: true,
      async open(url) {
        asked = true;
        say(`Sign in to ${server} at ${url.host}:\n\n  ${url.href}\n\nWaiting for the browser.`);
        if (!context.values['no-browser']) openInBrowser(url);
        return true;
      },
    };
    host.options.shell.browser = () => browser;
    await host.servers.start(server, context.signal);
    context.print({ server, newSignIn: asked }, () =>
      asked ? `Signed in to ${server}.` : `${server} connects without a new sign-in.`,
    );
  },
};
