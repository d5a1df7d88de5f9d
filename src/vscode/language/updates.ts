import { mapInSlices } from '../../base/pace.ts';
import type { Host } from '../../host/host.ts';
import type { ServerView } from '../../host/types.ts';
import type { KnownServer, Update } from '../../language/protocol.ts';
import type { Catalog } from '../../mcp/types.ts';
import { isActive, isDebuggable, isUsable, serverLook } from '../servers/status.ts';

/** What one language server is told. A catalog can be large, so each goes only once. */
export class Updates {
  private told = new Map<string, Catalog | undefined>();

  constructor(private readonly host: Host) {}

  async next(): Promise<Update> {
    const { servers, redactor, options } = this.host;
    const views = servers.list();
    const now = new Map(await mapInSlices(views, ({ name, catalog }) => [name, catalog] as const));
    const catalogs: Update['catalogs'] = [];
    for (const [server, catalog] of now) {
      if (catalog === this.told.get(server)) continue;
      const tools = catalog && (await mapInSlices(catalog.tools, (tool) => redactor.maskValue(tool)));
      catalogs.push({ server, tools });
    }
    this.told = now;
    return { folders: options.folders, servers: views.map(knownServer), catalogs };
  }
}

function knownServer(view: ServerView): KnownServer {
  return {
    name: view.name,
    state: view.state,
    entries: [view.source, ...view.alsoIn].map(({ file, path }) => ({ file, key: path.at(-1) ?? '' })),
    status: serverLook(view).text,
    startable: isUsable(view) && !isActive(view),
    stoppable: isActive(view),
    debuggable: isDebuggable(view),
  };
}
