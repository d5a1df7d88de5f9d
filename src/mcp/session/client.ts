import {
  Client,
  type ClientCapabilities,
  type ClientContext,
  type Request,
  type RequestOptions,
  type StandardSchemaV1,
} from '@modelcontextprotocol/client';

import { PosternError } from '../../base/errors.ts';
import { isObject, type JsonObject } from '../../base/json.ts';
import { oneLine } from '../../base/text.ts';
import { VERSION } from '../../base/version.ts';
import type { Clock } from '../../base/clock.ts';
import { DefaultJsonSchemaValidator } from '../sdkShims.ts';
import type { ConnectionHints, ElicitParams, ElicitResult, ServerRequests } from '../types.ts';
import { readGreeting, schemaOf } from './shapes.ts';

export const CLIENT_INFO = { name: 'postern', title: 'Postern', version: VERSION };

const GREETING = schemaOf(readGreeting);

export function capabilitiesFor(requests: ServerRequests, era: ConnectionHints['era']): ClientCapabilities {
  return {
    ...(era === 'modern'
      ? { roots: {}, extensions: { 'io.modelcontextprotocol/tasks': {} } }
      : { roots: { listChanged: true } }),
    ...(requests.elicit && { elicitation: { form: {}, url: {} } }),
    ...(requests.sample && { sampling: {} }),
  };
}

/** The SDK's client, answering what a server asks of us. */
export class AnsweringClient extends Client {
  constructor(requests: ServerRequests, clock: Clock, era: ConnectionHints['era']) {
    const capabilities = capabilitiesFor(requests, era);
    super(CLIENT_INFO, { capabilities, jsonSchemaValidator: new DefaultJsonSchemaValidator(), logger: {} });
    this.setRequestHandler('roots/list', () => ({ roots: requests.roots() }));
    const elicit = requests.elicit?.bind(requests);
    const sample = requests.sample?.bind(requests);
    if (elicit) {
      this.setRequestHandler('elicitation/create', async ({ params }, { mcpReq }) =>
        withDefaults(params, await clock.whileUserActs(elicit(params, mcpReq.signal))),
      );
    }
    if (sample) {
      this.setRequestHandler('sampling/createMessage', ({ params }, { mcpReq }) =>
        clock.whileUserActs(sample(params, mcpReq.signal)),
      );
    }
  }

  /** The SDK's own check of the handshake refuses careless servers, and builds every schema of its era first. */
  override request(request: Request, schema?: unknown, options?: RequestOptions): Promise<never> {
    const sent =
      request.method === 'initialize'
        ? super.request(request, GREETING, schema as RequestOptions)
        : super.request(request, schema as StandardSchemaV1, options);
    return sent as Promise<never>;
  }

  /** What every request carries in its `_meta` in the modern era. */
  get envelope(): JsonObject | undefined {
    return this._outboundMetaEnvelope();
  }

  /** Answers, one at a time, the requests that a result or a task carries. */
  async answer(inputRequests: unknown, signal: AbortSignal): Promise<JsonObject> {
    const answers: Array<[string, unknown]> = [];
    for (const [id, request] of Object.entries(isObject(inputRequests) ? inputRequests : {})) {
      signal.throwIfAborted();
      const { method, params } = (isObject(request) ? request : {}) as { method?: string; params?: JsonObject };
      const handler = method && this._getRequestHandler(method);
      if (!handler) {
        const message = `The server asks for ${oneLine(String(method))}, which can't be given here.`;
        throw new PosternError(
          'unsupported',
          message,
          'Make the call in the editor, or in a terminal that can ask you.',
        );
      }
      const context = { mcpReq: { id, method, signal } } as ClientContext;
      answers.push([id, await handler({ jsonrpc: '2.0', id, method, params }, context)]);
    }
    return Object.fromEntries(answers);
  }
}

/** The SDK does this only for a client that declares a capability of its own, which strict servers refuse. */
function withDefaults(params: ElicitParams, result: ElicitResult): ElicitResult {
  if (result.action !== 'accept' || params.mode === 'url') return result;
  const defaults = Object.entries(params.requestedSchema.properties).flatMap(([name, field]) =>
    field.default === undefined ? [] : [[name, field.default] as const],
  );
  return { ...result, content: { ...Object.fromEntries(defaults), ...result.content } };
}
