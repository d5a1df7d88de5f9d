import { Client } from '@modelcontextprotocol/client';
import { StdioClientTransport } from '@modelcontextprotocol/client/stdio';
import { Client as ClientV1 } from '@modelcontextprotocol/sdk/client/index.js';
import { StdioClientTransport as TransportV1 } from '@modelcontextprotocol/sdk/client/stdio.js';
import * as typesV1 from '@modelcontextprotocol/sdk/types.js';
import { Gateway } from '../../src/gateway/gateway.ts';
import { openWindowDoor } from '../../src/gateway/relay/windowDoor.ts';
import { DEFAULT_LIMITS } from '../../src/gateway/types.ts';
import { openHost } from './host.ts';
import { CLI, eventually } from './scratch.ts';

export const CLIENTS = ['1.x', '2.x', '2.x on 2026-07-28'] as const;

const NOTIFICATIONS = {
  'notifications/tools/list_changed': typesV1.ToolListChangedNotificationSchema,
  'notifications/resources/updated': typesV1.ResourceUpdatedNotificationSchema,
};

/** An official TypeScript client on `postern gateway`, behind one interface. `heard` collects its notifications. */
export async function connectAgent(box, kind: (typeof CLIENTS)[number], words: string[] = [], launch = {}) {
  const parameters = {
    command: process.execPath,
    args: [CLI, 'gateway', ...words],
    cwd: box.workspace,
    env: box.env,
    ...launch,
  };
  const info = { name: `sdk ${kind}`, version: '1' };
  const modern = kind === '2.x on 2026-07-28';
  const client: any =
    kind === '1.x'
      ? new ClientV1(info)
      : new Client(info, modern ? { versionNegotiation: { mode: { pin: '2026-07-28' } } } : {});
  const heard: any[] = [];
  for (const [method, schema] of Object.entries(NOTIFICATIONS)) {
    client.setNotificationHandler(kind === '1.x' ? schema : method, (notification) => void heard.push(notification));
  }
  box.defer(() => client.close());
  await client.connect(kind === '1.x' ? new TransportV1(parameters) : new StdioClientTransport(parameters));
  if (modern) await client.listen({ toolsListChanged: true });
  return {
    client,
    heard,
    names: async () => (await client.listTools()).tools.map(({ name }) => name),
    call: (name, args = {}, options = {}) =>
      kind === '1.x'
        ? client.callTool({ name, arguments: args }, undefined, options)
        : client.callTool({ name, arguments: args }, options),
    subscribe: (uri) => (modern ? client.listen({ resourceSubscriptions: [uri] }) : client.subscribeResource({ uri })),
  };
}

/** The failure in a refused call's result. */
export const refusalOf = (result) => result.isError && JSON.parse(result.content[0].text).error;

/** What the extension does in a window, with the test as its user. */
export async function openWindow(box, folders = [box.workspace], shell = {}, options = {}) {
  const questions: any[] = [];
  const approve = (request, signal) => new Promise((answer) => questions.push({ request, signal, answer }));
  const host = openHost(box, { approve, ...shell }, { folders, ...options });
  const gateway = new Gateway(host, () => DEFAULT_LIMITS);
  const door = await openWindowDoor(box.home, (agent) => gateway.serve(agent));
  await door.announce(folders);
  const close = async () => {
    await door.close();
    await gateway.close();
    await host.close();
  };
  box.defer(close);
  return { host, gateway, close, next: (timeoutMs?) => eventually(() => questions.shift(), timeoutMs) };
}
