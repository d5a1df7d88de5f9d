import { isUtf8 } from 'node:buffer';
import type { IncomingHttpHeaders } from 'node:http';
import {
  isInitializeRequest,
  isJSONRPCNotification,
  isJSONRPCRequest,
  isJSONRPCResponse,
  SUPPORTED_PROTOCOL_VERSIONS,
  type JSONRPCMessage,
  type JSONRPCRequest,
  type RequestId,
} from '@modelcontextprotocol/server';
import { isObject } from '../../base/json.ts';
import { MODERN_REVISION } from '../../base/revisions.ts';
import { adoptTraceHeaders } from '../../host/trace.ts';
import { standardHeaders } from '../../mcp/http/mirroredHeaders.ts';
import { MAX_WATCHED } from '../offering.ts';
import { RESERVED_META } from '../revisions.ts';
import { Refusal } from './refusal.ts';

const [PARSE_ERROR, INVALID_PARAMS, HEADER_MISMATCH, UNSUPPORTED_VERSION] = [-32700, -32602, -32020, -32022];
const MAX_BATCH = 1000;
const VERSION_KEY = `${RESERVED_META}protocolVersion`;
const CAPABILITIES_KEY = `${RESERVED_META}clientCapabilities`;

/** The body of a POST, once it is known to be well formed and to agree with its headers. */
export interface Post {
  bytes: Buffer;
  parsed: unknown;
  messages: JSONRPCMessage[];
  requests: JSONRPCRequest[];
  /** It is of 2026-07-28, and belongs to no session. */
  stateless: boolean;
}

export function readPost(bytes: Buffer, headers: IncomingHttpHeaders): Post | Refusal {
  const parsed = parse(bytes);
  if (parsed === undefined) return new Refusal(400, 'The body is not JSON in UTF-8.', { code: PARSE_ERROR });
  const members: unknown[] = Array.isArray(parsed) ? parsed : [parsed];
  if (members.length > MAX_BATCH) return new Refusal(413, `A batch may hold ${MAX_BATCH} messages. Send fewer.`);
  if (members.length === 0 || !members.every(isMessage)) {
    const id = isObject(parsed) && isId(parsed.id) ? parsed.id : undefined;
    return new Refusal(400, 'The body must be a JSON-RPC message, with "jsonrpc": "2.0" and a method.', { id });
  }
  const requests = members.filter(isRequest);
  const version = headers['mcp-protocol-version'] as string | undefined;
  const stateless = version === MODERN_REVISION || requests.some(({ params }) => VERSION_KEY in (params?._meta ?? {}));
  const opening = requests.find(({ method }) => method === 'initialize');
  if (Array.isArray(parsed) && (stateless || opening)) return new Refusal(400, 'Send this alone, not in a batch.');

  const [first] = requests;
  if (stateless) {
    const refusal = first && (checkEnvelope(first) ?? checkMirrored(first, headers) ?? checkWatched(first));
    if (refusal) return refusal;
  } else if (opening && !isInitializeRequest(opening as unknown)) {
    const message = 'initialize needs a protocolVersion, capabilities, and a clientInfo with a name and a version.';
    return new Refusal(400, message, { id: opening.id, code: INVALID_PARAMS });
  } else if (!opening && version !== undefined && !SUPPORTED_PROTOCOL_VERSIONS.includes(version)) {
    return unsupported(first, version);
  }
  for (const request of requests) if (request.method === 'tools/call') adoptTraceHeaders(request, headers);
  return { bytes, parsed, messages: members, requests, stateless };
}

function parse(bytes: Buffer): unknown {
  try {
    const text = bytes.toString();
    return isUtf8(bytes) ? JSON.parse(text.startsWith('\uFEFF') ? text.slice(1) : text) : undefined;
  } catch {
    return undefined;
  }
}

/** The SDK would drop what fails its own checks, unanswered. A tool call never reaches it, and is spared their cost. */
function isMessage(value: unknown): value is JSONRPCMessage {
  if (!isObject(value) || value.method !== 'tools/call') {
    return isJSONRPCRequest(value) || isJSONRPCNotification(value) || isJSONRPCResponse(value);
  }
  const { jsonrpc, id, params = {} } = value;
  if (jsonrpc !== '2.0' || !isId(id) || !isObject(params)) return false;
  const { _meta: meta = {} } = params;
  return isObject(meta) && (meta.progressToken === undefined || isId(meta.progressToken));
}

function isId(value: unknown): value is RequestId {
  return typeof value === 'string' || Number.isSafeInteger(value);
}

export function isRequest(message: JSONRPCMessage): message is JSONRPCRequest {
  return 'method' in message && 'id' in message;
}

function checkEnvelope({ id, params }: JSONRPCRequest): Refusal | undefined {
  const meta = params?._meta;
  if (typeof meta?.[VERSION_KEY] === 'string' && isObject(meta[CAPABILITIES_KEY])) return undefined;
  const message = `From ${MODERN_REVISION}, params._meta must hold ${VERSION_KEY} and ${CAPABILITIES_KEY}.`;
  return new Refusal(400, message, { id, code: INVALID_PARAMS });
}

function checkMirrored(request: JSONRPCRequest, headers: IncomingHttpHeaders): Refusal | undefined {
  const expected = standardHeaders(request)!;
  for (const name in expected) {
    const given = headers[name] as string | undefined;
    const same = given === expected[name] || (name === 'mcp-name' && decoded(given) === decoded(expected[name]));
    if (!same) {
      const message = `The ${name} header ${given === undefined ? 'is missing' : 'does not match the body'}.`;
      return new Refusal(400, message, { id: request.id, code: HEADER_MISMATCH });
    }
    if (name === 'mcp-protocol-version' && given !== MODERN_REVISION) return unsupported(request, given!);
  }
  return undefined;
}

/** The SDK would acknowledge them all, though none is watched. */
function checkWatched({ id, params }: JSONRPCRequest): Refusal | undefined {
  const uris = isObject(params?.notifications) && params.notifications.resourceSubscriptions;
  if (!Array.isArray(uris) || uris.length <= MAX_WATCHED) return undefined;
  return new Refusal(400, `A subscription may name ${MAX_WATCHED} resources.`, { id, code: INVALID_PARAMS });
}

function decoded(value: string | undefined): string | undefined {
  const base64 = value && /^=\?base64\?([A-Za-z\d+/]*={0,2})\?=$/.exec(value)?.[1];
  return base64 === undefined ? value : Buffer.from(base64, 'base64').toString();
}

function unsupported(request: JSONRPCRequest | undefined, requested: string): Refusal {
  const data = { supported: [MODERN_REVISION], requested };
  return new Refusal(400, 'Unsupported protocol version', { id: request?.id, code: UNSUPPORTED_VERSION, data });
}
