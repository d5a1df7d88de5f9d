// Bare clients, which cost little beside the gateway that they load.
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { Agent, request } from 'node:http';
import { join } from 'node:path';
import { createInterface } from 'node:readline';
import { beginSession, send, stateless } from '../support/httpGateway.ts';

export const GAUGE = join(import.meta.dirname, 'gauge.cjs');
const CANCELLED = { code: 'cancelled', message: 'The caller cancelled.', suggestion: 'None.' };

/** Starts a gateway with the gauge in it. */
export function startGauged(box, command: string, args: string[]) {
  const env = { ...box.env, NODE_OPTIONS: `--require ${JSON.stringify(GAUGE)}`, POSTERN_SOAK_GAUGE: '1' };
  const child = spawn(command, args, { cwd: box.workspace, env, stdio: ['pipe', 'pipe', 'inherit', 'ipc'] });
  const exited = once(child, 'exit');
  box.defer(() => (child.kill(), exited));
  process.once('exit', () => child.kill());
  return {
    child,
    exited,
    async measure() {
      child.send('measure');
      return (await once(child, 'message'))[0];
    },
  };
}

const paramsOf = (server, tool, args, context) => ({
  name: `${server}__${tool}`,
  arguments: args,
  ...(context && { _meta: { 'postern/context': context } }),
});

function resultOf({ result, error }) {
  if (error) throw { ...error.data, message: error.message };
  if (result.isError && result.content[0].text.startsWith('{"error"')) throw JSON.parse(result.content[0].text).error;
  return result;
}

export async function stdioClient(child) {
  const pending = new Map();
  let lastId = 0;
  const write = (message) => child.stdin.write(`${JSON.stringify({ jsonrpc: '2.0', ...message })}\n`);
  createInterface({ input: child.stdout }).on('line', (line) => {
    const message = JSON.parse(line);
    pending.get(message.id)?.(message);
    pending.delete(message.id);
  });
  const ask = (method, params, signal?) =>
    new Promise<any>((resolve, reject) => {
      const id = ++lastId;
      pending.set(id, resolve);
      write({ id, method, params });
      signal?.addEventListener('abort', () => {
        if (pending.delete(id)) write({ method: 'notifications/cancelled', params: { requestId: id } });
        reject(CANCELLED);
      });
    });
  const clientInfo = { name: 'soak', version: '1' };
  await ask('initialize', { protocolVersion: '2025-11-25', capabilities: {}, clientInfo });
  write({ method: 'notifications/initialized' });
  return async (server, tool, args, { context, signal }) =>
    resultOf(await ask('tools/call', paramsOf(server, tool, args, context), signal));
}

/** Calls go in turn through a session of 2025, and as requests of 2026-07-28. */
export async function httpClient(url, token) {
  const agent = new Agent({ keepAlive: true });
  const session = await beginSession(url, token);
  let lastId = 0;
  const post = ({ headers, body }, signal?) =>
    new Promise<string>((resolve, reject) => {
      const all = { 'content-type': 'application/json', accept: 'application/json, text/event-stream', ...headers };
      const fail = (error) => reject(signal?.aborted ? CANCELLED : error);
      request(url, { method: 'POST', headers: all, agent, signal }, (response) => {
        let text = '';
        response.on('data', (more) => (text += more)).on('error', fail);
        response.on('end', () => resolve(text));
      })
        .on('error', fail)
        .end(JSON.stringify(body));
    });
  return {
    call: async (server, tool, args, { context, signal }) => {
      const id = ++lastId;
      const params = paramsOf(server, tool, args, context);
      // On its own connection, a session's cancellation could overtake its request.
      const message =
        signal || id % 2
          ? stateless(token, 'tools/call', params, id)
          : { headers: session, body: { jsonrpc: '2.0', id, method: 'tools/call', params } };
      const text = await post(message, signal);
      return resultOf(JSON.parse(text.startsWith('{') ? text : [...text.matchAll(/^data: (.+)/gm)].at(-1)![1]));
    },
    close: async () => {
      const reply = await send(url, { method: 'DELETE', headers: session });
      await reply.ended;
      agent.destroy();
    },
  };
}
