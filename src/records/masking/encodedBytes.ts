import { isUtf8 } from 'node:buffer';
import type { JsonObject } from '../../base/json.ts';
import type { Steps } from '../../base/steps.ts';
import { MASK } from './span.ts';

export const BLOB_KEY = 'blob';
const HEAD_CHARACTERS = 1024;

/** Whether this is where MCP has base64: a resource's `blob`, or the `data` of an image or of audio. */
export function holdsBytes(holder: JsonObject, key: string): boolean {
  return key === BLOB_KEY ? 'uri' in holder : key === 'data' && 'mimeType' in holder;
}

/** Masks the bytes rather than their base64, since a client refuses a whole result over a marker in that. */
export function* maskEncoded(encoded: string, mask: (text: string) => Steps<string>): Steps<string> {
  const masked = yield* mask(encoded);
  const isBinary = Buffer.from(encoded.slice(0, HEAD_CHARACTERS), 'base64').includes(0);
  if ((isBinary && masked === encoded) || /[^\w+/=\s-]/.test(encoded)) return masked;
  const bytes = Buffer.from(encoded, 'base64');
  const encoding = isUtf8(bytes) ? 'utf8' : 'latin1';
  const text = bytes.toString(encoding);
  const inner = yield* mask(text);
  if (inner === text) return masked === encoded ? encoded : btoa(MASK);
  return Buffer.from(inner, encoding).toString('base64');
}
