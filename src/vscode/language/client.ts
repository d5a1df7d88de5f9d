import { pathToFileURL } from 'node:url';
import { LanguageClient, RevealOutputChannelOn, State, TransportKind } from 'vscode-languageclient/node';
import { CALLS_SUFFIX } from '../../doctor/savedCalls/types.ts';
import { type StartOptions, UPDATE } from '../../language/protocol.ts';
import type { Editor } from '../editor.ts';
import { Updates } from './updates.ts';

const OWN_NAMES = '{mcp,policy}.json';

export async function startClient({ context, host }: Editor): Promise<void> {
  const { home } = host.options;
  const patterns = [
    `**/.postern/${OWN_NAMES}`,
    `**/*${CALLS_SUFFIX}`,
    { baseUri: pathToFileURL(home).href, pattern: OWN_NAMES },
  ];
  const client = new LanguageClient(
    'postern.language',
    'Postern Language Server',
    { module: context.asAbsolutePath('dist/language.js'), transport: TransportKind.ipc },
    {
      documentSelector: patterns.map((pattern) => ({ scheme: 'file', pattern })),
      initializationOptions: { home } satisfies StartOptions,
      revealOutputChannelOn: RevealOutputChannelOn.Never,
    },
  );

  let updates: Updates | undefined;
  let queue = Promise.resolve();
  let waiting = false;
  const tell = (): void => {
    if (waiting) return;
    waiting = true;
    queue = queue
      .then(async () => {
        await host.servers.loading;
        waiting = false;
        if (updates) await client.sendNotification(UPDATE, await updates.next());
      })
      .catch((error: unknown) => client.error('The servers could not be told.', error, false));
  };
  context.subscriptions.push(
    // A language server that was started again after a crash knows nothing.
    client.onDidChangeState(({ newState }) => {
      updates = newState === State.Running ? new Updates(host) : undefined;
      tell();
    }),
    host.servers.onDidChange(tell),
    // A saved schema can mend or break an open policy.
    host.rules.onDidChange(() => tell()),
    { dispose: () => void client.dispose().catch(() => undefined) },
  );
  await client.start();
}
