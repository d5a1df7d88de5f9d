import { once } from 'node:events';
import { createServer } from 'node:http';
import { json } from 'node:stream/consumers';

/**
 * A scripted model on loopback, in either wire format. `script` is a list of turns, or `(request, index) => turn`.
 *
 * A turn is `{ text?, thought?, calls?: [{ name, args }], finish?: 'length', usage?: [input, output] }`. `text` may be a list of
 * pieces, and `args` raw text. It goes wrong midway with `drop` (the socket closes), `cut` (the stream ends early),
 * `stall`, or `error` (an error event). `{ status, headers?, message? }` refuses the request.
 */
export async function modelEndpoint(t, script, { api = 'openai' as 'openai' | 'anthropic' } = {}) {
  const requests: any[] = [];
  const server = createServer(async (incoming, response) => {
    const body: any = await json(incoming).catch(() => ({}));
    const refuse = (status, message, headers = {}) =>
      response
        .writeHead(status, { 'content-type': 'application/json', ...headers })
        .end(JSON.stringify({ type: 'error', error: { type: 'error', message } }));
    if (incoming.method === 'GET' && incoming.url?.startsWith('/v1/models')) {
      return response.writeHead(200, { 'content-type': 'application/json' }).end('{"data":[{"id":"scripted"}]}');
    }
    if (incoming.url !== FORMATS[api].path) return refuse(404, 'Not found');
    const request = { headers: incoming.headers, body, ...FORMATS[api].read(body) };
    const index = requests.push(request) - 1;
    const fault = faultIn(request.messages);
    if (body.messages.some(({ role }, at) => role === 'user' && body.messages[at - 1]?.role === 'tool')) {
      return refuse(400, "Unexpected role 'user' after role 'tool'");
    }
    if (fault) return refuse(400, fault);
    const turn = await (Array.isArray(script) ? script[index] : script(request, index));
    if (!turn) return refuse(400, 'The script has no more turns.');
    if (turn.status) return refuse(turn.status, turn.message ?? 'Refused', turn.headers);

    const calls = (turn.calls ?? []).map(({ name, args = {}, id }, at) => ({
      id: id ?? `call_${index}_${at}`,
      name,
      input: typeof args === 'string' ? args : JSON.stringify(args),
    }));
    const pieces = typeof turn.text === 'string' ? turn.text.match(/.{1,7}/gsu) : turn.text;
    const usage = turn.usage ?? [Math.ceil(JSON.stringify(body).length / 4), 10];
    const [content, end] = FORMATS[api].write(pieces ?? [], calls, turn.finish === 'length', usage);
    if (turn.thought) content.unshift(event({ choices: [{ delta: { reasoning_content: turn.thought } }] }));
    response.writeHead(200, { 'content-type': 'text/event-stream' }).flushHeaders();
    await new Promise((sent) => response.write(content.join('') || ':\n\n', sent));
    if (turn.drop) response.destroy();
    else if (turn.error)
      response.end(event({ type: 'error', error: { type: 'overloaded_error', message: turn.error } }));
    else if (!turn.stall) response.end(turn.cut ? '' : end.join(''));
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  const close = () => {
    server.close();
    server.closeAllConnections();
  };
  t?.after(close);
  const url = `http://127.0.0.1:${(server.address() as any).port}/v1`;
  const options = ['--model-url', url, '--model', 'scripted', '--model-api', api];
  return { url, requests, settings: { api, url, model: 'scripted' }, options, close };
}

/** What real APIs refuse: calls and results that don't pair up, an id that is used twice, and more. */
function faultIn(messages) {
  const ids = messages.flatMap(({ calls = [] }) => calls.map(({ id }) => id));
  if (new Set(ids).size < ids.length) return 'Tool call ids must be unique.';
  if (messages[0]?.role !== 'user') return "The first message must be the user's.";
  if (!messages.every(({ text }) => text.isWellFormed())) return 'The request body is not valid JSON.';
  const open = new Set();
  for (const { role, calls = [], callId } of messages) {
    if (role === 'tool' ? !open.delete(callId) : open.size > 0) return 'Tool calls and their results must pair up.';
    for (const { id } of calls) open.add(id);
  }
  return open.size > 0 ? 'A tool call has no result.' : undefined;
}

const event = (data) => `${data.type ? `event: ${data.type}\n` : ''}data: ${JSON.stringify(data)}\n\n`;
const textOf = (content) =>
  [content ?? '']
    .flat()
    .map((part) => part.text ?? part)
    .join('\n');
const halves = (text) => [text.slice(0, text.length >> 1), text.slice(text.length >> 1)];

const FORMATS = {
  openai: {
    path: '/v1/chat/completions',
    read: ({ messages, tools = [] }) => ({
      system: messages.find(({ role }) => role === 'system')?.content,
      tools: tools.map((tool) => tool.function.name),
      messages: messages
        .filter(({ role }) => role !== 'system')
        .map(({ role, content, tool_calls: calls = [], tool_call_id: callId }) => ({
          role,
          text: textOf(content),
          callId,
          calls: calls.map(({ id, function: call }) => ({ id, name: call.name, args: JSON.parse(call.arguments) })),
        })),
    }),
    write(pieces, calls, long, [input, output]) {
      const chunk = (delta, reason: string | null = null) =>
        event({ id: 'c', object: 'chat.completion.chunk', choices: [{ index: 0, delta, finish_reason: reason }] });
      const content = [
        ...pieces.map((piece) => chunk({ role: 'assistant', content: piece })),
        ...calls.flatMap(({ id, name, input: text }, index) => [
          chunk({ tool_calls: [{ index, id, type: 'function', function: { name, arguments: '' } }] }),
          ...halves(text).map((half) => chunk({ tool_calls: [{ index, function: { arguments: half } }] })),
        ]),
      ];
      const end = [
        chunk({}, long ? 'length' : calls.length > 0 ? 'tool_calls' : 'stop'),
        event({ id: 'c', choices: [], usage: { prompt_tokens: input, completion_tokens: output } }),
        'data: [DONE]\n\n',
      ];
      return [content, end];
    },
  },
  anthropic: {
    path: '/v1/messages',
    read: ({ system, messages, tools = [] }) => ({
      system: system && textOf(system),
      tools: tools.map(({ name }) => name),
      messages: messages.flatMap(({ role, content }) => {
        const blocks = (type) => content.filter((block) => block.type === type);
        if (role === 'assistant') {
          const calls = blocks('tool_use').map(({ id, name, input }) => ({ id, name, args: input }));
          return { role, text: textOf(blocks('text')), calls };
        }
        return content.map((block) =>
          block.type === 'text'
            ? { role, text: block.text }
            : { role: 'tool', text: textOf(block.content), callId: block.tool_use_id },
        );
      }),
    }),
    write(pieces, calls, long, [input, output]) {
      const blocks = calls.map(({ id, name, input: text }) => [
        { type: 'tool_use', id, name, input: {} },
        halves(text).map((half) => ({ type: 'input_json_delta', partial_json: half })),
      ]);
      if (pieces.length > 0) {
        blocks.unshift([{ type: 'text', text: '' }, pieces.map((text) => ({ type: 'text_delta', text }))]);
      }
      const message = { id: 'm', role: 'assistant', content: [], usage: { input_tokens: input, output_tokens: 1 } };
      const content = [
        event({ type: 'message_start', message }),
        ...blocks.flatMap(([block, deltas], index) => [
          event({ type: 'content_block_start', index, content_block: block }),
          ...deltas.map((delta) => event({ type: 'content_block_delta', index, delta })),
          event({ type: 'content_block_stop', index }),
        ]),
      ];
      const delta = { stop_reason: long ? 'max_tokens' : calls.length > 0 ? 'tool_use' : 'end_turn' };
      const end = [{ type: 'message_delta', delta, usage: { output_tokens: output } }, { type: 'message_stop' }];
      return [content, end.map(event)];
    },
  },
};
