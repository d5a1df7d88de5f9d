import { abortable, abortError } from '../base/abort.ts';
import { PosternError } from '../base/errors.ts';
import type { Launch } from '../base/launch.ts';
import { Clock } from '../base/clock.ts';
import { inspectorAddress } from '../base/process/inspector.ts';
import { HttpRefusal, suggestsOtherTransport } from './transport/network.ts';
import { openTransport } from './transport/open.ts';
import { SilentStart } from './transport/serverStream.ts';
import type { Connection, ConnectionHints, ConnectOptions } from './types.ts';

/** A server that was silent for all of `timeoutMs` is not given as long again. */
const SECOND_SILENCE_MS = 10_000;

interface Plan {
  launch: Launch;
  era: ConnectionHints['era'];
  handshakeMs?: number;
}

/** Starts or contacts a server, agrees on a revision, and lists what it offers. */
export async function connect(options: ConnectOptions): Promise<Connection> {
  const { launch, hints } = options;
  const bySse = launch.transport === 'http' && hints.transport === 'sse';
  const plan: Plan = { launch: bySse ? { ...launch, transport: 'sse' } : launch, era: hints.era };
  try {
    return await attempt(plan, options);
  } catch (first) {
    const next = secondPlan(plan, first, options.timeoutMs);
    if (!next) throw first;
    return attempt(next, options).catch((second: unknown) => {
      if (first instanceof SilentStart && second instanceof SilentStart) throw first;
      // Where both transports are refused, the answer on the one that the user chose says more.
      throw second instanceof HttpRefusal && !bySse ? first : second;
    });
  }
}

function secondPlan({ launch, era }: Plan, error: unknown, timeoutMs: number): Plan | undefined {
  if (launch.transport === 'stdio' || launch.transport === 'socket') {
    if (era === 'legacy') return undefined;
    // The probe may be what made it hang or exit.
    if (error instanceof SilentStart)
      return { launch, era: 'legacy', handshakeMs: Math.min(timeoutMs, SECOND_SILENCE_MS) };
    return error instanceof PosternError && error.code === 'server_exited' ? { launch, era: 'legacy' } : undefined;
  }
  if (!suggestsOtherTransport(error)) return undefined;
  return { launch: { ...launch, transport: launch.transport === 'http' ? 'sse' : 'http' }, era: undefined };
}

async function attempt({ launch, era, handshakeMs }: Plan, options: ConnectOptions): Promise<Connection> {
  const { signal } = options;
  if (signal.aborted) throw abortError(signal);
  const clock = new Clock();
  options.onClock?.(clock);
  const onLog: ConnectOptions['onLog'] = (line) => {
    options.onLog(line);
    const address = options.attach && inspectorAddress(line.text);
    if (address) void clock.whileUserActs(options.attach!(address));
  };
  // The server starts first, so that it boots while the SDK loads.
  const transport = await openTransport(launch, { ...options, onLog, whileUserActs: clock.whileUserActs });
  try {
    const { openSession } = await import('./session/session.ts');
    return await abortable(openSession(transport, clock, { ...options, launch, handshakeMs, hints: { era } }), signal);
  } catch (error) {
    await transport.close();
    throw PosternError.from(error);
  }
}
