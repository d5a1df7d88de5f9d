import { once } from 'node:events';
import { existsSync, readFileSync } from 'node:fs';
import { createServer as createHttpServer } from 'node:http';
import { createServer as createSocketServer } from 'node:net';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { text as readText } from 'node:stream/consumers';
import { fileSecretStore } from '../../src/base/secretStore.ts';
import { connect } from '../../src/mcp/connect.ts';
import { sse, streamable } from '../fixtures/wire/http.mjs';
import { serveStream } from '../fixtures/wire/stream.mjs';
import { fixture, scratch } from './scratch.ts';

export const MODERN = '2026-07-28';
export const TAG = { callId: 'call-1', caller: 'test', traceId: 'trace-1' };

export function connectOptions(launch, overrides = {}) {
  const ignore = () => undefined;
  return {
    name: 'peer',
    launch,
    timeoutMs: 60_000,
    hints: {},
    requests: { roots: () => [] },
    signal: new AbortController().signal,
    tap: ignore,
    onLog: ignore,
    onCatalog: ignore,
    onResourceUpdated: ignore,
    onLost: ignore,
    ...overrides,
  };
}

/** Connects, and keeps all that the connection reports. Give `events` to see the wire of a start that fails. */
export async function open(t, launch, { events = [], ...overrides } = {}) {
  const [logs, catalogs, updates, losses] = [[], [], [], []];
  const { home } = scratch(t);
  const options = connectOptions(launch, {
    auth: { home, secrets: fileSecretStore(home), onSecret: () => undefined },
    // The probe then has 20 s in place of 2, so a busy machine adds no `initialize` to what a test sees.
    hints: { era: 'modern' },
    tap: (event) => events.push(event),
    onLog: (line) => logs.push(line),
    onCatalog: (catalog) => catalogs.push(catalog),
    onResourceUpdated: (uri) => updates.push(uri),
    onLost: (cause) => losses.push(cause),
    ...overrides,
  });
  const connection = await connect(options);
  t.after(() => connection.close());
  const call = (name, args = {}, more = {}) => {
    const tool = connection.catalog.tools.find((listed) => listed.name === name);
    return connection.callTool({ tool, args, call: TAG, ...more });
  };
  const say = async (...request) => (await call(...request)).content[0].text;
  return {
    connection,
    events,
    logs,
    catalogs,
    updates,
    losses,
    call,
    say,
    /** The messages with that method that the server has received. */
    seen: async (method) => JSON.parse(await say('seen')).filter((message) => message.method === method),
    sent: (method) =>
      events.filter(({ kind, dir, parsed }) => kind === 'message' && dir === 'out' && parsed.method === method),
    starts: () => events.filter(({ kind }) => kind === 'start').length,
    /** Shortens the time-out after the start, which a loaded machine makes slow. */
    setTimeoutMs: (ms) => void (connection.requests.options.timeoutMs = ms),
  };
}

export const program = (entry, more = {}) => ({
  transport: 'stdio',
  env: {},
  cwd: tmpdir(),
  framing: 'newline',
  ...entry,
  ...more,
});

export const script = (source, more) => program({ command: process.execPath, args: ['-e', source] }, more);

export const stdioPeer = (options = {}, more = {}) =>
  program(fixture('wire/stdio.mjs', JSON.stringify(options)), { framing: options.framing ?? 'newline', ...more });

export async function socketPeer(t, options = {}, scheme = 'tcp') {
  const server = createSocketServer({ noDelay: true }, (socket) => {
    socket.on('error', () => undefined);
    serveStream(options, socket, socket, () => socket.destroy());
  });
  const path = scheme === 'unix' && join(scratch(t).root, 'mcp.sock');
  await listen(t, server, path ? { path } : undefined);
  const url = path ? `unix://${path}` : `tcp://127.0.0.1:${server.address().port}`;
  return { transport: 'socket', url, framing: options.framing ?? 'newline' };
}

/** A loopback HTTP server. `handle` gets each request with its body parsed. */
export async function serveHttp(t, handle) {
  const requests = [];
  const server = createHttpServer(async (request, response) => {
    const body = await readText(request).catch(() => undefined);
    if (body === undefined) return;
    const message = body ? JSON.parse(body) : undefined;
    requests.push({
      method: request.method,
      url: request.url,
      headers: request.headers,
      message,
      at: performance.now(),
    });
    await handle(request, response, message);
  });
  await listen(t, server);
  const origin = `http://127.0.0.1:${server.address().port}`;
  return { server, requests, origin, launch: { transport: 'http', url: `${origin}/mcp`, headers: {} } };
}

/** `intercept` returns something truthy for a request that it has dealt with. */
export async function httpPeer(t, options = {}, intercept = (..._request) => false) {
  const peer = options.sse ? sse(options) : streamable(options);
  const served = await serveHttp(t, (...request) => intercept(...request) || peer(...request));
  return { ...served, sessions: peer.sessions };
}

async function listen(t, server, address = { host: '127.0.0.1', port: 0 }) {
  const sockets = new Set();
  server.on('connection', (socket) => sockets.add(socket));
  await once(server.listen(address), 'listening');
  t.after(() => {
    server.close();
    for (const socket of sockets) socket.destroy();
  });
}

/** A process that has ended and that nobody has reaped, as in a container with no init, is not alive. */
export function isAlive(pid) {
  try {
    process.kill(pid, 0);
    return !existsSync('/proc/self') || !/\) Z /.test(readFileSync(`/proc/${pid}/stat`, 'utf8'));
  } catch {
    return false;
  }
}
