import { once } from 'node:events';
import { connect, type NetConnectOpts, type Socket } from 'node:net';
import { abortError } from '../../base/abort.ts';
import { PosternError } from '../../base/errors.ts';
import type { SocketLaunch } from '../../base/launch.ts';
import { loadFormat } from '../framing/formats.ts';
import type { FrameFormat } from '../framing/frames.ts';
import { unreachable } from './network.ts';
import { ServerStream } from './serverStream.ts';
import type { ServerTransport, TransportOptions } from './types.ts';

export async function openSocket(launch: SocketLaunch, options: TransportOptions): Promise<ServerTransport> {
  const { signal } = options;
  const format = await loadFormat(launch.framing);
  const socket = connect(addressOf(launch.url));
  try {
    await once(socket, 'connect', { signal });
  } catch (error) {
    socket.destroy();
    throw signal.aborted ? abortError(signal) : unreachable(launch.url, error);
  }
  return new SocketTransport(socket, launch, format, options);
}

function addressOf(url: string): NetConnectOpts {
  if (/^unix:\/\/./i.test(url)) return { path: url.slice('unix://'.length) };
  const parts = URL.canParse(url) ? new URL(url) : undefined;
  if (parts?.port) return { host: parts.hostname.replace(/^\[|\]$/g, ''), port: Number(parts.port), noDelay: true };
  throw new PosternError('invalid_config', `${url} is not a socket address.`, 'Write tcp://HOST:PORT or unix://PATH.');
}

class SocketTransport extends ServerStream {
  constructor(
    private readonly socket: Socket,
    launch: SocketLaunch,
    format: FrameFormat,
    private readonly options: TransportOptions,
  ) {
    super(options.name, launch.framing, { input: socket, output: socket, format, tap: options.tap });
    options.tap({ kind: 'start', description: launch.url });
  }

  override async close(): Promise<void> {
    if (this.closed) return;
    await super.close();
    this.socket.destroy();
    this.options.tap({ kind: 'exit', description: this.failure ? 'closed by the server' : 'closed' });
  }

  protected override inputEnded(): void {
    const message = `"${this.name}" closed its end of the socket.`;
    this.fail(new PosternError('server_exited', message, 'Check that it is still running, and look at its own log.'));
  }
}
