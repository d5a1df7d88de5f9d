import type { JSONRPCMessage, RequestId } from '@modelcontextprotocol/client';
import { hasUnsafeInteger, keepExactIntegers } from '../../base/exactIntegers.ts';
import { PosternError } from '../../base/errors.ts';
import { isObject, type JsonObject } from '../../base/json.ts';
import { formatBytes } from '../../base/text.ts';
import type { Tap } from '../../base/wire.ts';
import { FRAME_LIMIT, type Piece } from './frames.ts';

const INTERNAL_ERROR = -32603;
const BANNER_LIMIT = 65_536;
const BANNER_TRIES = 8;
const END_BYTES = 256;
const BARE_KEYS = ['id', 'result', 'error'];
const ANSWER_START = /^\s*\{(?:\s*"(?:jsonrpc|id)"\s*:\s*(?:\d+|"[\w:.-]*")\s*,)*\s*"(?:result|error)"\s*:/;
const SERVER_METHOD = /^(?:ping$|notifications\/|roots\/|sampling\/|elicitation\/)/;
const ID_AT_HEAD = /^[^{]*\{(?:\s*"jsonrpc"\s*:\s*"2\.0"\s*,)?\s*"id"\s*:\s*(\d+|"[\w:.-]*")\s*,/;
const ID_AT_TAIL = /"id"\s*:\s*(\d+|"[\w:.-]*")\s*(?:,\s*"jsonrpc"\s*:\s*"2\.0"\s*)?\}\s*$/;

/** Shows a piece to the tap as it came, and gives the messages in it, in the strict shape that the SDK insists on. */
export function readPiece(piece: Piece, tap: Tap): JSONRPCMessage[] {
  if (piece.kind !== 'frame') {
    tap({ kind: piece.kind, dir: 'in', bytes: piece.bytes });
    return [];
  }
  const { bytes, boundary } = piece;
  const whole = parse(bytes);
  const { start, parsed } = whole ? { start: 0, parsed: whole } : findAfterBanner(bytes);
  if (!parsed) {
    const around = [Buffer.from(boundary?.before ?? ''), bytes, Buffer.from(boundary?.after ?? '\n')];
    tap({ kind: 'junk', dir: 'in', bytes: Buffer.concat(around) });
    return garbledAnswer(bytes);
  }
  if (start > 0) tap({ kind: 'junk', dir: 'in', bytes: bytes.subarray(0, start) });
  tap({ kind: 'message', dir: 'in', bytes: start > 0 ? bytes.subarray(start) : bytes, boundary, parsed });
  return Array.isArray(parsed) ? parsed.filter(isMessage).map(repair) : [repair(parsed)];
}

/** The id of a frame that was too large to parse, where it stands first or last. */
export function idOfOversize({ bytes, tail }: { bytes: Buffer; tail: Buffer }): RequestId | undefined {
  return idAtEnds(bytes.toString(), tail.toString());
}

function idAtEnds(head: string, tail: string): RequestId | undefined {
  const id = (ID_AT_HEAD.exec(head) ?? ID_AT_TAIL.exec(tail))?.[1];
  if (id === undefined) return undefined;
  return id.startsWith('"') ? id.slice(1, -1) : Number(id);
}

/** An answer that fails a request with one of our own errors. */
export function failedAnswer(id: RequestId, error: PosternError): JSONRPCMessage {
  return { jsonrpc: '2.0', id, error: { code: INTERNAL_ERROR, message: error.message, data: error } };
}

export function frameTooLarge(): PosternError {
  return new PosternError(
    'frame_too_large',
    `The message is larger than the limit of ${formatBytes(FRAME_LIMIT)}, so it was dropped.`,
    'Ask for less at a time.',
  );
}

/** An answer that does not parse fails its request. One that stops short may be a log's excerpt, so it names none. */
function garbledAnswer(bytes: Buffer): JSONRPCMessage[] {
  const head = bytes.toString('utf8', 0, END_BYTES);
  if (!ANSWER_START.test(head)) return [];
  const tail = bytes.subarray(-END_BYTES).toString();
  if (!(head + tail).includes('"jsonrpc"')) return [];
  const message = "The server's answer is not valid JSON: look for NaN, a bare line break or stray text in it.";
  const id = /\}\s*$/.test(tail) ? idAtEnds(head, tail) : undefined;
  if (id === undefined) return [{ jsonrpc: '2.0', error: { code: INTERNAL_ERROR, message } }];
  const suggestion = "The request may have had its effect. The inspector shows what it sent: tell the server's author.";
  return [failedAnswer(id, new PosternError('invalid_result', message, suggestion))];
}

function parse(bytes: Buffer): JsonObject | unknown[] | undefined {
  const text = bytes.toString();
  // A parse that throws is slow, and junk can come in floods.
  if (!/^\s*(?:\[\s*)?\{\s*"/.test(text)) return undefined;
  try {
    const value: unknown = JSON.parse(text);
    if (text.includes('"structuredContent"') && hasUnsafeInteger(value)) keepExactIntegers(value as object, text);
    return isMessage(value) || (Array.isArray(value) && value.some(isMessage)) ? value : undefined;
  } catch {
    return undefined;
  }
}

/** Tells a message, however careless, from a line of a JSON log. */
function isMessage(value: unknown): value is JsonObject {
  if (!isObject(value)) return false;
  if ('jsonrpc' in value) return true;
  const isAnswer = 'id' in value && ('result' in value || 'error' in value);
  return isAnswer && Object.keys(value).every((key) => BARE_KEYS.includes(key));
}

/** A banner with no newline shares its line with the next message. */
function findAfterBanner(bytes: Buffer): { start: number; parsed?: JsonObject } {
  const head = bytes.subarray(0, BANNER_LIMIT);
  for (let tries = 0, start = 0; tries < BANNER_TRIES; tries++) {
    start = head.indexOf('{"', start + 1);
    if (start === -1) break;
    const parsed = parse(bytes.subarray(start));
    if (!isObject(parsed) || parsed.jsonrpc !== '2.0') continue;
    // A server that logs our requests to stdout is not asking them of us.
    if (typeof parsed.method !== 'string' || SERVER_METHOD.test(parsed.method)) return { start, parsed };
  }
  return { start: 0 };
}

function repair({ id, method, params, result, error }: JsonObject): JSONRPCMessage {
  const hasId = typeof id === 'string' || typeof id === 'number';
  if (typeof method === 'string') {
    return { jsonrpc: '2.0', ...(hasId && { id }), method, ...(isObject(params) && { params: withSoundMeta(params) }) };
  }
  if (error || !hasId) {
    const { code, message, data } = isObject(error) ? error : { code: undefined, message: error, data: undefined };
    return {
      jsonrpc: '2.0',
      ...(hasId && { id }),
      error: {
        code: Number.isSafeInteger(code) ? Number(code) : INTERNAL_ERROR,
        message: typeof message === 'string' ? message : 'no message given',
        data,
      },
    };
  }
  if (result === null) return { jsonrpc: '2.0', id, result: {} };
  if (isObject(result)) return { jsonrpc: '2.0', id, result: withSoundMeta(result) };
  const fault = result === undefined ? 'has neither a result nor an error' : 'has a result that is not an object';
  return failedAnswer(
    id,
    new PosternError('invalid_result', `The server's answer ${fault}.`, "Report this to the server's author."),
  );
}

function withSoundMeta(holder: JsonObject): JsonObject {
  if (holder._meta === undefined || isObject(holder._meta)) return holder;
  const { _meta, ...rest } = holder;
  return rest;
}
