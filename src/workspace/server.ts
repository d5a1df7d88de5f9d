import { ProtocolError, ProtocolErrorCode, ResourceNotFoundError, Server } from '@modelcontextprotocol/server';
import { serveStdio, StdioServerTransport } from '@modelcontextprotocol/server/stdio';
import { VERSION } from '../base/version.ts';
import { SHOWN_META } from '../base/workspaceServer.ts';
import { WITHHELD_META, type Withheld } from '../policy/withheld.ts';
import { Folders } from './folders.ts';
import { guidesOf, PROMPTS, promptText } from './guides.ts';
import { explain, Toolbox, type ToolboxOptions } from './toolbox.ts';

export interface WorkspaceOptions extends ToolboxOptions {
  folders: string[];
  /** Kept out of reach, where it lies in the workspace. */
  stateFolder: string;
}

const INSTRUCTIONS =
  'Tools for the open repository. Start with repo_map, find code with search_symbol or grep_text, change it with ' +
  'apply_patch, and check the change with compile_check and run_tests. Paths are relative to the workspace.';
/** How often the manifests are looked at for an edit made elsewhere. */
const MANIFEST_POLL_MS = 2000;

/** Serves the coding tools on stdio, in either era, until the input ends or the signal fires. */
export async function serveWorkspace(options: WorkspaceOptions, signal: AbortSignal): Promise<void> {
  const folders = new Folders(options.folders, options.stateFolder);
  const toolbox = new Toolbox(folders, options);
  let server: Server | undefined;
  const announce = async (): Promise<void> => {
    if (toolbox.hasChanged()) await server?.sendToolListChanged().catch(() => undefined);
  };
  const poll = setInterval(() => void announce(), MANIFEST_POLL_MS);
  const transport = new StdioServerTransport();
  const serving = serveStdio(() => (server = mcpServer(folders, toolbox, announce)), { transport });
  await new Promise<void>((resolve) => {
    const { onclose } = transport;
    transport.onclose = () => (onclose?.(), resolve());
    if (signal.aborted) resolve();
    signal.addEventListener('abort', () => resolve());
  });
  clearInterval(poll);
  await serving.close();
  await toolbox.settled();
}

function mcpServer(folders: Folders, toolbox: Toolbox, announce: () => Promise<void>): Server {
  const server = new Server(
    { name: 'postern-workspace', title: 'Postern Workspace', version: VERSION },
    { instructions: INSTRUCTIONS, capabilities: { tools: { listChanged: true }, resources: {}, prompts: {} } },
  );
  server.setRequestHandler('tools/list', () => ({ tools: toolbox.list() }));
  server.setRequestHandler('tools/call', async ({ params }, { mcpReq }) => {
    const tool = toolbox.find(params.name);
    if (!tool)
      throw new ProtocolError(ProtocolErrorCode.InvalidParams, `There is no tool ${JSON.stringify(params.name)}.`);
    const { progressToken, [SHOWN_META]: shown, [WITHHELD_META]: withheld } = mcpReq._meta ?? {};
    let step = 0;
    const result = await toolbox.call(tool, params.arguments ?? {}, {
      signal: mcpReq.signal,
      shown: typeof shown === 'string' ? shown : undefined,
      withheld: withheld as Withheld | undefined,
      progress(message) {
        if (progressToken === undefined) return;
        const progress = { progressToken, progress: ++step, message };
        mcpReq.notify({ method: 'notifications/progress', params: progress }).catch(() => undefined);
      },
    });
    // Before the answer, so that the client hears of an edit to a manifest before its next call.
    if (!tool.definition.annotations?.readOnlyHint) await announce();
    return result;
  });
  server.setRequestHandler('resources/list', () => ({ resources: guidesOf(folders).map(({ resource }) => resource) }));
  server.setRequestHandler('resources/templates/list', () => ({ resourceTemplates: [] }));
  server.setRequestHandler('resources/read', ({ params: { uri } }) => {
    const guide = guidesOf(folders).find(({ resource }) => resource.uri === uri);
    if (!guide) throw new ResourceNotFoundError(uri);
    return { contents: [{ uri, mimeType: guide.resource.mimeType, text: guide.text }] };
  });
  server.setRequestHandler('prompts/list', () => ({ prompts: PROMPTS }));
  server.setRequestHandler('prompts/get', async ({ params }, { mcpReq }) => {
    const text = await promptText(folders, params.name, params.arguments ?? {}, mcpReq.signal).catch(
      (error: unknown) => {
        throw new ProtocolError(ProtocolErrorCode.InvalidParams, explain(error));
      },
    );
    return { messages: [{ role: 'user', content: { type: 'text', text } }] };
  });
  return server;
}
