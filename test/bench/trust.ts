import { openHost } from '../support/host.ts';

/** With `list`, each server is also run once, so that its tools are pinned and cached. */
export async function trustAll(box, { list = false } = {}) {
  const host = openHost(box);
  for (const { name, fingerprint } of host.servers.list()) {
    await host.servers.trust(name, fingerprint);
    if (!list) continue;
    await host.servers.start(name);
    await host.servers.stop(name);
  }
  await host.close();
}
