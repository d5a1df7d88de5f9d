import { join } from 'node:path';
import { StateFile } from './stateFile.ts';

/** Where tokens and passwords are kept. The editor's `SecretStorage` fits it as it is. */
export interface SecretStore {
  get(key: string): PromiseLike<string | undefined>;
  store(key: string, value: string): PromiseLike<void>;
  delete(key: string): PromiseLike<void>;
}

/** The CLI's store: a user-only file in the state folder. */
export function fileSecretStore(home: string): SecretStore {
  const file = new StateFile<{ secrets: Record<string, string> }>(join(home, 'secrets.json'), 1, { secrets: {} });
  return {
    get: async (key) => file.read().secrets[key],
    store: (key, value) => file.update(({ secrets }) => ({ secrets: { ...secrets, [key]: value } })),
    delete: (key) => file.update(({ secrets: { [key]: _removed, ...secrets } }) => ({ secrets })),
  };
}

/**
 * The editor's store, but an input whose answer is in the file is read and changed there, so that the editor and a
 * headless gateway never disagree on it. Each keeps its own sign-ins.
 */
export function withSharedInputs(own: SecretStore, home: string): SecretStore {
  const file = fileSecretStore(home);
  const shared = async (key: string): Promise<string | undefined> =>
    key.startsWith('input:') ? file.get(key) : undefined;
  return {
    get: async (key) => (await shared(key)) ?? own.get(key),
    store: async (key, value) => ((await shared(key)) === undefined ? own : file).store(key, value),
    async delete(key) {
      if ((await shared(key)) !== undefined) await file.delete(key);
      await own.delete(key);
    },
  };
}
