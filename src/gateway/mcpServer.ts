import { ProtocolError, ProtocolErrorCode, Server, type ServerContext } from '@modelcontextprotocol/server';
import { ERROR_CODES, PosternError } from '../base/errors.ts';
import { MODERN_REVISION } from '../base/revisions.ts';
import { VERSION } from '../base/version.ts';
import { GATEWAY_CAPABILITY } from '../host/loops.ts';
import type { RequestOptions } from '../mcp/types.ts';
import type { Offering } from './offering.ts';
import { blockFor } from './revisions.ts';

const INSTRUCTIONS =
  "Postern offers the user's MCP servers behind one gate. A call may wait for the user's approval. " +
  'Before a task of several changes, call propose_plan, so that the user is asked once. ' +
  'A refused call returns an error with a code, a message and a suggestion: follow the suggestion. ' +
  'A server is listed only once the user has trusted it in Postern.';

/** The SDK's server over what one agent is offered. Tool calls do not come this way: see `CallLane`. */
export function mcpServer(offering: Offering): Server {
  const server = new Server(
    { name: 'postern', title: 'Postern', version: VERSION },
    {
      instructions: INSTRUCTIONS,
      capabilities: {
        tools: { listChanged: true },
        resources: { listChanged: true, subscribe: true },
        prompts: { listChanged: true },
        completions: {},
        experimental: { [GATEWAY_CAPABILITY]: { id: offering.gatewayId } },
      },
    },
  );
  server.setRequestHandler('tools/list', () => answer(async () => ({ tools: await offering.tools() })));
  server.setRequestHandler('prompts/list', () => answer(async () => ({ prompts: await offering.prompts() })));
  server.setRequestHandler('resources/list', () => answer(async () => ({ resources: await offering.resources() })));
  server.setRequestHandler('resources/templates/list', () =>
    answer(async () => ({ resourceTemplates: await offering.templates() })),
  );
  server.setRequestHandler('resources/read', ({ params }, context) =>
    answer(async () => ({ contents: await offering.read(params.uri, optionsOf(context)) }), params.uri),
  );
  server.setRequestHandler('prompts/get', ({ params }, context) =>
    answer(async () => {
      const revision = server.getNegotiatedProtocolVersion() ?? MODERN_REVISION;
      const { description, messages } = await offering.prompt(params.name, params.arguments ?? {}, optionsOf(context));
      return {
        description,
        messages: messages.map(({ role, content }) => ({ role, content: blockFor(revision, content) })),
      };
    }),
  );
  server.setRequestHandler('completion/complete', ({ params }, context) =>
    answer(async () => ({ completion: await offering.complete(params, optionsOf(context)) })),
  );
  server.setRequestHandler('resources/subscribe', ({ params }) =>
    answer(() => offering.watch(params.uri, [params.uri]).then(() => ({}))),
  );
  server.setRequestHandler('resources/unsubscribe', ({ params }) => {
    offering.unwatch(params.uri);
    return {};
  });
  return server;
}

function optionsOf({ mcpReq }: ServerContext): RequestOptions {
  const progressToken = mcpReq._meta?.progressToken;
  if (progressToken === undefined) return { signal: mcpReq.signal };
  return {
    signal: mcpReq.signal,
    onProgress: (progress) => {
      mcpReq
        .notify({ method: 'notifications/progress', params: { ...progress, progressToken } })
        .catch(() => undefined);
    },
  };
}

/** `uri` is the resource that an error is about. */
async function answer<T>(work: () => Promise<T>, uri?: string): Promise<T> {
  try {
    return await work();
  } catch (error) {
    const failure = PosternError.from(error).toJSON();
    const code = ERROR_CODES[failure.code] === 2 ? ProtocolErrorCode.InvalidParams : ProtocolErrorCode.InternalError;
    throw new ProtocolError(code, `${failure.message} ${failure.suggestion}`, { ...failure, uri });
  }
}
