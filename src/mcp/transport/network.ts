import { errnoOf, messageOf, PosternError, type ErrorCode } from '../../base/errors.ts';
import { oneLine } from '../../base/text.ts';

const CHECK_SERVER = 'Check that the server is running and that its "url" is right.';

/** Failures that come before any byte of a request has left. */
const BEFORE_SENDING: Array<[code: RegExp, cause: string, suggestion: string]> = [
  [/^(ECONNREFUSED|ENOENT)$/, 'nothing is listening there', CHECK_SERVER],
  [/^EACCES$/, 'permission was denied', 'Check who may open the socket.'],
  [/^(ENOTFOUND|EAI_AGAIN)$/, 'the host name was not found', 'Check its "url", your network and your proxy settings.'],
  [/^UND_ERR_CONNECT_TIMEOUT$/, 'the host does not answer', 'Check your network and your proxy settings.'],
  [
    /CERT|^UNABLE_TO_VERIFY/,
    'its certificate is not trusted',
    // VS Code's `fetch` ignores that variable, and Node's own ignores the system's certificates.
    "For the editor, add the issuer to your system's certificates. For the CLI, name its file in NODE_EXTRA_CA_CERTS.",
  ],
  [/^ERR_SSL_WRONG_VERSION_NUMBER$/, 'it does not speak TLS', 'Check whether its "url" should begin with http://.'],
];

/** An HTTP response that is no MCP answer. The server is there, and may speak another revision or transport. */
export class HttpRefusal extends PosternError {
  constructor(
    code: ErrorCode,
    message: string,
    suggestion: string,
    readonly status: number,
  ) {
    super(code, message, suggestion);
  }
}

/** Whether a refused handshake may mean that the server speaks the other HTTP transport. */
export function suggestsOtherTransport(error: unknown): boolean {
  return error instanceof HttpRefusal && [200, 400, 404, 405, 406].includes(error.status);
}

export function unreachable(address: string, error: unknown): PosternError {
  const root = rootCause(error);
  const known = BEFORE_SENDING.find(([code]) => code.test(errnoOf(root) ?? ''));
  const cause = known ? `${known[1]} (${errnoOf(root)})` : oneLine(messageOf(root));
  return new PosternError('server_unreachable', `Could not reach ${address}: ${cause}.`, known?.[2] ?? CHECK_SERVER);
}

/** A failed exchange. Unless it plainly failed to connect, the server may have had the request. */
export function networkFailure(address: string, error: unknown): PosternError {
  if (error instanceof PosternError) return error;
  const root = rootCause(error);
  const neverLeft =
    (root as NodeJS.ErrnoException).syscall === 'connect' ||
    /^bad port$|^Proxy response/.test(messageOf(root)) ||
    BEFORE_SENDING.some(([code]) => code.test(errnoOf(root) ?? ''));
  if (neverLeft) return unreachable(address, root);
  const message = `The connection to ${address} broke before the answer came (${oneLine(messageOf(root))}).`;
  return new PosternError('outcome_unknown', message, CHECK_SERVER);
}

function rootCause(error: unknown): unknown {
  if (error instanceof AggregateError && error.errors.length > 0) return rootCause(error.errors[0]);
  return error instanceof Error && error.cause instanceof Error ? rootCause(error.cause) : error;
}
