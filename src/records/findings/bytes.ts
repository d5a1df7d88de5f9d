import { isUtf8 } from 'node:buffer';
import { type Finding, finding } from './rules.ts';

const HEAD_BYTES = 200;

/** What is wrong with bytes that arrived where a message should have. Over HTTP, give the response's status. */
export function checkStrayBytes(kind: 'junk' | 'partial' | 'oversize', bytes: Buffer, httpStatus?: number): Finding[] {
  if (kind === 'oversize') return [finding('oversize-frame', 'This message passed the size limit, and was skipped.')];
  if (kind === 'junk' && httpStatus !== undefined) {
    // An error page may say what it likes.
    return httpStatus >= 300 ? [] : [finding('invalid-json', 'The body of this response is not an MCP message.')];
  }
  const text = bytes.toString('utf8', 0, HEAD_BYTES).trim();
  if (/^content-(length|type):/i.test(text)) {
    return [finding('wrong-framing', 'This is a Content-Length header, but MCP messages are one line of JSON each.')];
  }
  if (kind === 'partial' && /^[{[]/.test(text)) {
    return [finding('partial-frame', 'The stream ended before this message did.')];
  }
  return [...checkEncoding(bytes), explainJunk(text)];
}

export function checkEncoding(bytes: Buffer): Finding[] {
  return isUtf8(bytes) ? [] : [finding('invalid-utf8', 'Some of these bytes are not UTF-8, so their text is damaged.')];
}

function explainJunk(text: string): Finding {
  if (/^([{}[\]],?$|"[^"]*":\s|\{\s*".*[,{[]$)/.test(text)) {
    return finding(
      'wrong-framing',
      'This is pretty-printed JSON, spread over several lines. A message must be on one line.',
    );
  }
  if (/^\[?\{\s*["']/.test(text) && text.includes('jsonrpc')) {
    return finding('invalid-json', 'This begins like a message, but could not be read as one.');
  }
  return finding('stdout-text', 'This is not an MCP message, and many clients disconnect when they meet it.');
}
