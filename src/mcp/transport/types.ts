import type { JSONRPCMessage, Transport, TransportSendOptions } from '@modelcontextprotocol/client';
import type { PosternError } from '../../base/errors.ts';
import type { CallTag } from '../../base/wire.ts';
import type { ConnectOptions } from '../types.ts';

/** What we know about a message, beyond what the SDK does. */
interface SendContext {
  call?: CallTag;
  /** Has a reason once we have stopped waiting for the answer. */
  waiting?: { readonly reason: string | undefined };
}

export type SendOptions = TransportSendOptions & SendContext;

export interface TransportOptions extends Pick<ConnectOptions, 'name' | 'tap' | 'auth' | 'signal' | 'onLog' | 'env'> {
  /** Holds time-outs while the user signs in. */
  whileUserActs: <T>(work: Promise<T>) => Promise<T>;
}

/**
 * Carries messages to one server and back, and shows them to the tap. It knows nothing of the SDK at run time.
 * `send` fails with `server_unreachable` only where the server can't have acted on the message.
 */
export interface ServerTransport extends Transport {
  send(message: JSONRPCMessage, options?: SendOptions): Promise<void>;
  readonly pid?: number;
  /** Why it ended, where nobody closed it. Set before `onclose`. */
  readonly failure?: PosternError;
  /** The server forgot our session, and a new one has begun. */
  onsession?: () => void;
  /** Requests now carry other credentials. */
  oncredentials?: () => void;
  /** Closes a process, and tells whether the end of its input was enough. */
  exitsWithin?(ms: number): Promise<boolean>;
  /** What the bytes so far say about a server that has not answered. */
  explainSilence?(): { cause: string; suggestion: string };
  /**
   * Pings with Content-Length framing. An answer to that closes the transport with a `failure` that names the framing.
   * It may break a server that reads lines, so it is only for one that has been given up.
   */
  tryHeaders?(): Promise<void>;
}
