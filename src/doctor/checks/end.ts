import { formatDuration } from '../../base/text.ts';
import type { Visit } from '../visit.ts';

/** Longer than Postern itself waits, because an interpreter can take a while to wind down. */
const EXIT_MS = 2000;

/** Closes the connection, and checks how it ended. */
export async function checkEnd(visit: Visit): Promise<void> {
  const { probe, fatal, transcript } = visit;
  const lost = probe.failure();
  const exited = await probe.exitsWithin(EXIT_MS);
  await probe.close();
  const { exit } = transcript.last;
  if (!exit) return;
  if (lost) {
    const when = fatal ? `before it answered ${fatal.method}` : 'between two requests';
    visit.note('crash', `It ended ${when}. ${lost.message}`, { frames: [...(fatal?.frames ?? []), exit] });
  } else if (!exited) {
    visit.note('unclean-exit', `It was still running ${formatDuration(EXIT_MS)} after its stdin closed.`, {
      frames: [exit],
    });
  } else if (exit.signal || exit.code) {
    visit.note('unclean-exit', `When its stdin closed, it exited with ${exit.signal ?? `code ${exit.code}`}.`, {
      frames: [exit],
    });
  }
}
