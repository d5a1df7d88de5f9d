import type { ServerResponse } from 'node:http';
import type { RequestId } from '@modelcontextprotocol/server';

const INVALID_REQUEST = -32600;

const HEADERS: Record<number, Record<string, string>> = {
  401: { 'www-authenticate': 'Bearer realm="postern"' },
  405: { allow: 'GET, POST, DELETE' },
  429: { 'retry-after': '1' },
  503: { 'retry-after': '1', connection: 'close' },
};

/** Why a request was turned away before anything ran. It is no `Error`: a flood of them must not pay for stacks. */
export class Refusal {
  constructor(
    readonly status: number,
    readonly message: string,
    private readonly rpc: { id?: RequestId; code?: number; data?: unknown } = {},
  ) {}

  /** Node discards what is left of the request. To hang up instead would lose this answer at a client still sending. */
  send(response: ServerResponse): void {
    const { id, code = INVALID_REQUEST, data } = this.rpc;
    const body = JSON.stringify({ jsonrpc: '2.0', id, error: { code, message: this.message, data } });
    response.writeHead(this.status, {
      ...HEADERS[this.status],
      'content-type': 'application/json',
      'content-length': Buffer.byteLength(body),
    });
    response.end(body);
  }
}
