import { copyFile } from 'node:fs/promises';
import { errnoOf } from '../../base/errors.ts';
import type { DirectServer } from '../../config/agentsDirect.ts';
import type { ServerDefinition } from '../../config/types.ts';
import type { Host } from '../../host/host.ts';
import type { ServerView } from '../../host/types.ts';
import { PinStore } from '../../policy/pins.ts';
import { serverKey } from '../../policy/trust.ts';

/**
 * Runs a move. Trust, accepted tools and switched-off tools are kept by file, so each is carried to the new one.
 * `listed` is what the moves were made from. Resolves to the moved servers that the user has yet to trust.
 */
export async function keepingStanding(
  host: Host,
  listed: ServerView[],
  moves: DirectServer[],
  move: () => Promise<void>,
): Promise<string[]> {
  const pinsOf = (name: string, file: string): string =>
    new PinStore(host.options.home, serverKey({ name, source: { file } } as ServerDefinition), (tool) => tool).path;
  for (const { name, place, copy } of moves) {
    if (!copy) continue;
    await copyFile(pinsOf(name, place.file), pinsOf(name, copy.target.file)).catch((error: unknown) => {
      if (errnoOf(error) !== 'ENOENT') throw error;
    });
  }
  await move();
  host.servers.reload();

  const untrusted = new Set<string>();
  for (const { name, copy } of moves) {
    const now = host.servers.list().find((server) => server.name === name);
    if (!now || now.trust === 'trusted') continue;
    const wasTrusted = listed.find((server) => server.name === name)?.trust === 'trusted';
    const sameLaunch = copy && !copy.relocated && now.source.file === copy.target.file;
    if (wasTrusted && sameLaunch) await host.servers.trust(name, now.fingerprint);
    else untrusted.add(name);
  }
  return [...untrusted];
}
