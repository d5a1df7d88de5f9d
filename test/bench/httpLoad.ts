// A load generator that costs little beside what it measures: bare sockets, one request at a time on each.
import { once } from 'node:events';
import { connect } from 'node:net';
import { setTimeout as sleep } from 'node:timers/promises';

/** The body of the response that `text` holds, or nothing while it is incomplete. A character stands for a byte. */
function bodyOf(text: string) {
  const start = text.indexOf('\r\n\r\n') + 4;
  if (start === 3) return undefined;
  const length = /^content-length: (\d+)/im.exec(text.slice(0, start))?.[1];
  if (length) return text.length >= start + Number(length) ? text.slice(start) : undefined;
  if (!text.endsWith('\r\n0\r\n\r\n')) return undefined;
  let body = '';
  for (let at = start, size; (size = parseInt(text.slice(at, at + 10), 16)) > 0; at += size + 2) {
    at = text.indexOf('\r\n', at) + 2;
    body += text.slice(at, at + size);
  }
  return body;
}

let lastId = 0;

/** Opens a connection. Its `call` resolves to a tool's result, whether that came as JSON or as a stream. */
export async function openLine(url, headers, _meta?) {
  const { hostname, port, host, pathname } = new URL(url);
  const socket = connect({ host: hostname, port: Number(port), noDelay: true }).setEncoding('latin1');
  await once(socket, 'connect');
  const all = { host, 'content-type': 'application/json', accept: 'application/json, text/event-stream', ...headers };
  const fields = Object.entries(all).map(([name, value]) => `${name}: ${String(value)}\r\n`);
  const head = `POST ${pathname} HTTP/1.1\r\n${fields.join('')}content-length: `;
  let text = '';
  let waiting;
  socket.on('error', (error) => waiting?.reject(error));
  socket.on('close', () => waiting?.reject(new Error('The connection closed.')));
  socket.on('data', (more: string) => {
    const body = bodyOf((text += more));
    if (body === undefined) return;
    const json = body.startsWith('{') ? body : /^data: (\{.*)/m.exec(body)?.[1];
    const answer = JSON.parse(json ?? '{}');
    if (answer.id === waiting.id && answer.result) waiting.resolve(answer.result);
    else waiting.reject(new Error(text.slice(0, 1000)));
    text = '';
  });
  const call = (name, args) =>
    new Promise<any>((resolve, reject) => {
      if (socket.destroyed) throw new Error('The connection closed.');
      waiting = { id: ++lastId, resolve, reject };
      const params = { name, arguments: args, _meta };
      const body = JSON.stringify({ jsonrpc: '2.0', id: waiting.id, method: 'tools/call', params });
      socket.write(`${head}${body.length}\r\n\r\n${body}`);
    });
  return { call, close: () => socket.destroy() };
}

export async function oneByOne(work, total) {
  const latencies: number[] = [];
  while (latencies.length < total) {
    const started = performance.now();
    await work();
    latencies.push(performance.now() - started);
  }
  return latencies;
}

/** Keeps every worker busy, and gives the calls a second. */
export async function flood(workers, total) {
  const started = performance.now();
  let left = total;
  await Promise.all(
    workers.map(async (work) => {
      while (left-- > 0) await work();
    }),
  );
  return total / ((performance.now() - started) / 1000);
}

/** Calls at a steady rate. A latency counts from when the call was due, so a stall counts for all that it delays. */
export async function steady(workers, rate, seconds) {
  const free = [...workers];
  const latencies: number[] = [];
  const calls: Promise<void>[] = [];
  const started = performance.now();
  while (calls.length < rate * seconds) {
    const due = started + (calls.length / rate) * 1000;
    if (due > performance.now() || free.length === 0) await sleep(1);
    else {
      const work = free.shift();
      calls.push(work().then(() => void (free.push(work), latencies.push(performance.now() - due))));
    }
  }
  await Promise.all(calls);
  return latencies;
}
