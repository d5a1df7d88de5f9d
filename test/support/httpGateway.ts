import { once } from 'node:events';
import { request } from 'node:http';
import { request as requestOverTls } from 'node:https';
import { createServer, type AddressInfo } from 'node:net';
import { createInterface } from 'node:readline';

export const MODERN = '2026-07-28';

/** Runs `postern gateway --http` on a free port, until the box is removed. */
export async function startGateway(box, words: string[] = [], env = {}) {
  const child = box.start(['gateway', '--headless', '--http', '0', '--json', ...words], env);
  let log = '';
  child.stderr.on('data', (text) => (log += text));
  const exited = once(child, 'close').then(([status]) => status);
  box.defer(() => (child.kill(), exited));
  const [line] = await Promise.race([once(createInterface(child.stdout), 'line'), exited.then(() => ['{}'])]);
  const { url } = JSON.parse(line);
  if (!url) throw new Error(`The gateway did not start: ${line} ${log}`);
  return { url: url as string, child, exited, log: () => log };
}

/** For a program that can't take a free port itself. */
export async function freePort() {
  const server = createServer().listen(0, '127.0.0.1');
  await once(server, 'listening');
  const { port } = server.address() as AddressInfo;
  await once(server.close(), 'close');
  return port;
}

/**
 * Resolves once the headers are in. `messages` fills as a stream goes on, and `ended` gives them all.
 * `to` is a URL, or the options of an HTTPS request.
 */
export function send(to, { method = 'POST', headers = {}, body = undefined as any, signal = undefined as any }) {
  const all = {
    'content-type': 'application/json',
    accept: 'application/json, text/event-stream',
    ...to.headers,
    ...headers,
  };
  const present = Object.fromEntries(Object.entries(all).filter(([, value]) => value !== undefined));
  return new Promise<any>((resolve, reject) => {
    const options = { method, headers: present, signal, agent: false };
    const sent = typeof to === 'string' ? request(to, options) : requestOverTls({ ...to, ...options });
    sent.on('response', (response) => {
      const { statusCode: status, headers: got } = response;
      const reply = { status, headers: got, text: '', messages: [] as any[], hangUp: () => sent.destroy() };
      const streams = got['content-type'] === 'text/event-stream';
      response.setEncoding('utf8').on('data', (text) => {
        reply.text += text;
        if (streams) reply.messages = [...reply.text.matchAll(/^data: (.*)\n/gm)].map(([, json]) => JSON.parse(json));
      });
      const ended = new Promise((done) => response.on('error', () => undefined).on('close', done)).then(() =>
        got['content-type'] === 'application/json' ? [JSON.parse(reply.text)] : reply.messages,
      );
      resolve(Object.assign(reply, { ended }));
    });
    sent.on('error', reject).end(typeof body === 'string' || Buffer.isBuffer(body) ? body : JSON.stringify(body));
  });
}

/** The headers and the body of a request of 2026-07-28. */
export function stateless(token, method, params: any = {}, id: any = 1) {
  const _meta = {
    'io.modelcontextprotocol/protocolVersion': MODERN,
    'io.modelcontextprotocol/clientCapabilities': {},
    ...params._meta,
  };
  const headers: Record<string, any> = {
    authorization: `Bearer ${token}`,
    'mcp-protocol-version': MODERN,
    'mcp-method': method,
    ...(params.name && { 'mcp-name': params.name }),
  };
  return { headers, body: { jsonrpc: '2.0', id, method, params: { ...params, _meta } } };
}

/** Begins a session of 2025, and gives the headers for its requests. */
export async function beginSession(url, token, protocolVersion = '2025-11-25') {
  const authorization = `Bearer ${token}`;
  const params = { protocolVersion, capabilities: {}, clientInfo: { name: 'test', version: '1' } };
  const opening = await send(url, {
    headers: { authorization },
    body: { jsonrpc: '2.0', id: 0, method: 'initialize', params },
  });
  await opening.ended;
  if (opening.status !== 200) throw new Error(`initialize got ${opening.status}: ${opening.text}`);
  const session = opening.headers['mcp-session-id'];
  const headers = {
    authorization,
    'mcp-protocol-version': protocolVersion,
    ...(session && { 'mcp-session-id': session }),
  };
  await (
    await send(url, { headers, body: { jsonrpc: '2.0', method: 'notifications/initialized' } })
  ).ended;
  return headers;
}
