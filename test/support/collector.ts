import { once } from 'node:events';
import { createServer } from 'node:http';
import { buffer } from 'node:stream/consumers';

/** A protobuf message as lists of values by field number. */
function fieldsOf(bytes: Buffer = Buffer.alloc(0)) {
  const fields: Record<number, any[]> = {};
  let at = 0;
  const varint = () => {
    for (let value = 0, shift = 0; ; shift += 7) {
      const byte = bytes[at++];
      value += (byte & 127) * 2 ** shift;
      if (byte < 128) return value;
    }
  };
  const take = (length) => bytes.subarray(at, (at += length));
  while (at < bytes.length) {
    const key = varint();
    const type = key & 7;
    (fields[key >> 3] ??= []).push(type === 0 ? varint() : take(type === 2 ? varint() : type === 1 ? 8 : 4));
  }
  return fields;
}

function valueOf(bytes) {
  const { 1: text, 2: flag, 3: whole, 4: real, 5: list } = fieldsOf(bytes);
  if (list) return fieldsOf(list[0])[1].map(valueOf);
  return text?.[0].toString() ?? whole?.[0] ?? real?.[0].readDoubleLE() ?? flag?.[0] === 1;
}

const attributesOf = (pairs: Buffer[] = []) =>
  Object.fromEntries(pairs.map((pair) => fieldsOf(pair)).map((pair) => [pair[1][0].toString(), valueOf(pair[2][0])]));
const itemsOf = (body) =>
  [1, 2, 2]
    .reduce((parts, field) => parts.flatMap((part) => fieldsOf(part)[field]), [body])
    .map((item) => fieldsOf(item));
const hex = (field) => field?.[0].toString('hex');
const millis = (field) => Number(field[0].readBigUInt64LE() / 1000n) / 1000;

/** An OTLP/HTTP receiver on loopback. `state.status` is its answer, and `undefined` leaves requests unanswered. */
export async function startCollector(box) {
  const state = { status: 200 as number | undefined, requests: [] as any[], spans: [] as any[], logs: [] as any[] };
  const unanswered: any[] = [];
  const server = createServer(async (request, response) => {
    const body = await buffer(request);
    state.requests.push({ path: request.url, headers: request.headers, text: body.toString() });
    if (state.status === undefined) return void unanswered.push(response);
    for (const item of state.status === 200 ? itemsOf(body) : []) {
      if (request.url === '/v1/logs') {
        const [event, traceId, spanId] = [item[12][0].toString(), hex(item[9]), hex(item[10])];
        state.logs.push({ event, traceId, spanId, severity: item[2][0], attributes: attributesOf(item[6]) });
      } else {
        state.spans.push({
          traceId: hex(item[1]),
          spanId: hex(item[2]),
          parentSpanId: hex(item[4]),
          name: item[5][0].toString(),
          kind: item[6][0],
          start: millis(item[7]),
          end: millis(item[8]),
          attributes: attributesOf(item[9]),
          status: fieldsOf(item[15]?.[0])[3]?.[0] ?? 0,
        });
      }
    }
    response.writeHead(state.status).end();
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  const close = async () => {
    // An exporter would try a dropped request again, and keep the test's process alive.
    for (const response of unanswered.splice(0)) response.writeHead(400).end();
    server.closeAllConnections();
    await new Promise((done) => server.close(done));
  };
  box.defer(close);
  return Object.assign(state, { url: `http://127.0.0.1:${(server.address() as any).port}`, close });
}
