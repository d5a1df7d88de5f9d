import type { Editor } from '../editor.ts';
import { showFailure } from '../notify.ts';
import { serverCommands } from '../servers/serverCommands.ts';
import { isDebuggable, isUsable } from '../servers/status.ts';
import type { WatchedServer } from './watchedServer.ts';

export function registerWatch(editor: Editor): void {
  const { context, host } = editor;
  const watched = new Map<string, Promise<WatchedServer>>();
  const end = (key: string): void => {
    watched.get(key)?.then((server) => server.dispose(), showFailure);
    watched.delete(key);
  };
  let timer: NodeJS.Timeout | undefined;
  const follow = (): void => {
    timer = undefined;
    const wanted = host.servers
      .list()
      .filter((view) => view.watch.length > 0 && view.trust === 'trusted' && isUsable(view));
    const keys = new Map(wanted.map((view) => [JSON.stringify([view.name, view.watch]), view]));
    for (const key of watched.keys()) if (!keys.has(key)) end(key);
    for (const [key, { name, watch }] of keys) {
      if (watched.has(key)) continue;
      watched.set(
        key,
        import('./watchedServer.ts').then(({ WatchedServer }) => new WatchedServer(host, name, watch)),
      );
    }
  };
  const followSoon = (): void => void (timer ??= setTimeout(follow));
  followSoon();
  context.subscriptions.push(host.servers.onDidChange(followSoon), {
    dispose: () => {
      clearTimeout(timer);
      for (const key of watched.keys()) end(key);
    },
  });

  serverCommands(editor)('debugServer', 'debug', isDebuggable, async (server) =>
    (await import('./debug.ts')).debugServer(host, server),
  );
}
