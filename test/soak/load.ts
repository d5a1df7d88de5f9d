export interface Batch {
  /** Starts the mark of each call, which its answer must hold. */
  name: string;
  seed: number;
  calls: number;
  inFlight: number;
  /** Those that run `server.mjs`. */
  servers: string[];
  /** Where the filesystem server may write. */
  folder: string;
}

export interface Tally {
  kinds: Record<string, number>;
  /** `ok`, or a failure's code. */
  outcomes: Record<string, number>;
  /** The marks of the writes that were answered, and of those whose failure says that they did not run. */
  written: string[];
  unsent: string[];
  faults: string[];
}

/**
 * Makes a seeded mix of calls and checks each answer. It closes over nothing, since it also runs in the extension host.
 * `call` resolves to a result, or rejects with a failure. `onCall` is told each call's number as it begins.
 */
export async function load(call, batch: Batch, onCall?: (number: number) => void): Promise<Tally> {
  const PATIENCE_MS = 180_000;
  const NOT_SENT = ['server_unreachable', 'command_not_found'];
  const EXPECTED = ['server_exited', 'outcome_unknown', 'queued', ...NOT_SENT];
  const tally: Tally = { kinds: {}, outcomes: {}, written: [], unsent: [], faults: [] };
  const count = (counts, key) => (counts[key] = (counts[key] ?? 0) + 1);
  let state = batch.seed;
  const random = () => (state = (Math.imul(state, 1664525) + 1013904223) >>> 0) / 2 ** 32;

  function choose(message) {
    const [roll, place] = [random(), random()];
    const server = batch.servers[Math.floor(place * batch.servers.length)];
    const read = { kind: 'read', server, tool: 'echo', args: { message } };
    const path = `${batch.folder}/${batch.name.split('-')[0]}-${Math.floor(place * 20)}.txt`;
    if (roll < 0.002) return { kind: 'file', server: 'files', tool: 'write_file', args: { path, content: message } };
    if (roll < 0.004) return { ...read, kind: 'large', args: { message, bytes: 50_000 } };
    if (roll < 0.009) return { ...read, kind: 'keyed', tool: 'append', context: { idempotencyKey: message } };
    if (roll < 0.019) return { ...read, kind: 'cancelled', tool: 'wait', fails: 'cancelled', afterMs: place * 10 };
    if (roll < 0.021)
      return { ...read, kind: 'late', tool: 'wait', fails: 'deadline_exceeded', context: { deadlineMs: 5 } };
    if (roll < 0.026) return { ...read, kind: 'invalid', args: { message: 7 }, fails: 'invalid_arguments' };
    if (roll < 0.076) return { ...read, server: place < 0.5 ? 'everything1' : 'everything2' };
    return roll < 0.276 ? { ...read, kind: 'write', tool: 'append' } : read;
  }

  async function make({ kind, server, tool, args, context, fails, afterMs }: any, mark) {
    const cancel = afterMs === undefined ? undefined : new AbortController();
    if (cancel) setTimeout(() => cancel.abort(), afterMs);
    count(tally.kinds, kind);
    try {
      const result = await call(server, tool, args, { context, signal: cancel?.signal });
      const right = !fails && !result.isError && result.content[0].text.endsWith(args.path ?? mark);
      if (!right) tally.faults.push(`${mark} (${kind}) got ${JSON.stringify(result).slice(0, 300)}`);
      if (tool === 'append') tally.written.push(mark);
      count(tally.outcomes, 'ok');
    } catch (error) {
      const { code, message, suggestion } = error as any;
      const clear = (code === fails || EXPECTED.includes(code)) && message && suggestion;
      if (!clear) tally.faults.push(`${mark} (${kind}) failed with ${code}: ${message}`);
      if (kind === 'write' && NOT_SENT.includes(code)) tally.unsent.push(mark);
      count(tally.outcomes, code);
    }
  }

  const open = new Map<string, number>();
  let begun = 0;
  async function work() {
    while (begun < batch.calls) {
      onCall?.(begun);
      const mark = `${batch.name}-${begun++}`;
      const chosen = choose(mark);
      const repeated = chosen.kind === 'keyed' && begun < batch.calls && ++begun;
      open.set(mark, Date.now());
      await make(chosen, mark);
      if (repeated) await make({ ...chosen, kind: 'repeated' }, mark);
      open.delete(mark);
    }
  }

  let watch;
  const stuck = new Promise((_, reject) => {
    watch = setInterval(() => {
      const late = [...open].filter(([, since]) => Date.now() - since > PATIENCE_MS).map(([mark]) => mark);
      if (late.length > 0) reject(new Error(`Never answered: ${late.join(', ')}`));
    }, 1000);
  });
  await Promise.race([Promise.all(Array.from({ length: batch.inFlight }, work)), stuck]).finally(() =>
    clearInterval(watch),
  );
  return tally;
}
