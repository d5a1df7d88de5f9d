import { copyFile } from 'node:fs/promises';
import { errnoOf } from '../../base/errors.ts';
import type { DirectServer } from '../../config/agents/direct.ts';
import type { AgentPlan } from '../../config/agents/plan.ts';
import type { ServerDefinition } from '../../config/types.ts';
import type { Host } from '../../host/host.ts';
import type { ServerView } from '../../host/types.ts';
import { PinStore } from '../../policy/pins.ts';
import { serverKey } from '../../policy/trust.ts';

/** Accepted and switched-off tools are kept by a server's file, so they must follow it to the next. */
export async function applyWithPins(host: Host, plan: AgentPlan): Promise<void> {
  const pinsOf = (name: string, file: string): string =>
    new PinStore(host.options.home, serverKey({ name, source: { file } } as ServerDefinition), host.redactor).path;
  for (const { name, from, to } of plan.moves) {
    // A running server would restart from its new file at once, and ask for the trust that is yet to be carried.
    if (host.servers.list().some((server) => server.name === name)) await host.servers.stop(name);
    await copyFile(pinsOf(name, from), pinsOf(name, to)).catch((error: unknown) => {
      if (errnoOf(error) !== 'ENOENT') throw error;
    });
  }
  await plan.apply();
  host.servers.reload();
}

/** Trusts the moved servers that were trusted in `listed` and still run the same. Resolves to the rest. */
export async function carryTrust(host: Host, listed: ServerView[], moves: DirectServer[]): Promise<string[]> {
  const untrusted = new Set<string>();
  for (const { name, copy } of moves) {
    const now = host.servers.list().find((server) => server.name === name);
    if (!now || now.trust === 'trusted') continue;
    const before = listed.find((server) => server.name === name);
    const sameLaunch = copy && !copy.relocated && now.source.file === copy.target.file;
    if (before?.trust === 'trusted' && sameLaunch)
      await host.servers.trust(name, now.fingerprint, before.chosenSandbox);
    else untrusted.add(name);
  }
  return [...untrusted];
}
