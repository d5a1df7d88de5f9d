import type { ServerView } from '../../host/types.ts';
import type { Editor } from '../editor.ts';
import { registerCommand } from '../notify.ts';
import { pickServer } from '../servers/commands.ts';
import { isUsable } from '../servers/status.ts';
import { trustBeforeStart } from '../servers/trust.ts';
import type { Workbench } from './workbench.ts';

export function registerDoctor(editor: Editor): void {
  const { host } = editor;
  let loading: Promise<Workbench> | undefined;
  const onServer = (id: string, purpose: string, run: (workbench: Workbench, server: ServerView) => unknown): void =>
    registerCommand(editor, `postern.${id}`, async (target?: { server?: string }) => {
      const name = target?.server ?? (await pickServer(host, purpose, isUsable));
      if (name === undefined || !(await trustBeforeStart(host, host.servers.get(name)))) return;
      loading ??= import('./workbench.ts').then(({ Workbench }) => new Workbench(editor));
      await run(await loading, host.servers.get(name));
    });

  onServer('runDoctor', 'check', (workbench, server) => workbench.examine(server));
  onServer('saveSnapshot', 'take a snapshot of', (workbench, server) => workbench.saveSnapshot(server));
  onServer('compareWithSnapshot', 'compare', (workbench, server) => workbench.compare(server));
}
