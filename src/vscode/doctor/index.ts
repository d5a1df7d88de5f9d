import type { ServerView } from '../../host/types.ts';
import type { Editor } from '../editor.ts';
import { serverCommands } from '../servers/serverCommands.ts';
import { isUsable } from '../servers/status.ts';
import { trustBeforeStart } from '../servers/trust.ts';
import type { Workbench } from './workbench.ts';

export function registerDoctor(editor: Editor): void {
  const { host } = editor;
  let loading: Promise<Workbench> | undefined;
  const onServer = (id: string, purpose: string, run: (workbench: Workbench, server: ServerView) => unknown): void =>
    serverCommands(editor)(id, purpose, isUsable, async (server) => {
      const { name } = server;
      if (!(await trustBeforeStart(host, server))) return;
      loading ??= import('./workbench.ts').then(({ Workbench }) => new Workbench(editor));
      await run(await loading, host.servers.get(name));
    });

  onServer('runDoctor', 'check', (workbench, server) => workbench.examine(server));
  onServer('saveSnapshot', 'take a snapshot of', (workbench, server) => workbench.saveSnapshot(server));
  onServer('compareWithSnapshot', 'compare', (workbench, server) => workbench.compare(server));
}
