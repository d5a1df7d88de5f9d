import type { Launch } from '../../base/launch.ts';
import { openStdio } from './stdio.ts';
import type { ServerTransport, TransportOptions } from './types.ts';

/** Starts or contacts a server, with no handshake and no SDK. Set `onmessage` and `onclose`, then call `start()`. */
export async function openTransport(launch: Launch, options: TransportOptions): Promise<ServerTransport> {
  if (launch.transport === 'stdio') return openStdio(launch, options);
  if (launch.transport === 'socket') return (await import('./socket.ts')).openSocket(launch, options);
  if (launch.transport === 'sse') return new (await import('../http/sse.ts')).SseTransport(launch, options);
  return new (await import('../http/streamable.ts')).StreamableTransport(launch, options);
}
