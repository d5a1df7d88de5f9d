import { fileSecretStore } from '../../src/base/secretStore.ts';
import { Host } from '../../src/host/host.ts';

export const USER = { name: 'user', kind: 'user' } as const;
export const AGENT = { name: 'test-agent', kind: 'agent' } as const;

/** A host on a scratch workspace. Its user trusts every server, and answers nothing else unless `shell` does. */
export function openHost(box, shell = {}, options = {}) {
  const host = new Host({
    home: box.home,
    folders: [box.workspace],
    env: box.env,
    secrets: fileSecretStore(box.home),
    recording: true,
    shell: { confirmTrust: async () => true, ...shell },
    ...options,
  });
  box.defer(() => host.close());
  return host;
}
