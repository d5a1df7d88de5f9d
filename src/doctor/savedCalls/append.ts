import { PosternError } from '../../base/errors.ts';
import { isObject } from '../../base/json.ts';
import { editJsonc } from '../../config/edit.ts';
import type { Host } from '../../host/host.ts';
import type { CallEntry } from './types.ts';
import { withVariables } from './variables.ts';

/**
 * Adds a call to the end of a file, or makes the file. `secrets` names the `${secret:NAME}` variables that stand
 * where the call held a secret, or a mask from the inspector.
 */
export async function appendCall(
  host: Host,
  file: string,
  { name, server, tool, args = {}, expect }: CallEntry,
): Promise<{ index: number; secrets: string[] }> {
  const { value, secrets } = withVariables({ args, expect }, host, file);
  const entry = { name: name ? host.redactor.mask(name) : undefined, server, tool, ...value };
  let index = 0;
  await editJsonc(file, (current) => {
    if (current === undefined) return [{ path: [], value: { version: 1, calls: [entry] } }];
    if (!isObject(current) || !Array.isArray(current.calls) || (current.version ?? 1) !== 1) {
      const message = `${file} is not a file of saved calls that this Postern can change.`;
      throw new PosternError('invalid_config', message, 'Nothing was changed. Choose another file.');
    }
    index = current.calls.length;
    return [{ path: ['calls', -1], value: entry }];
  });
  return { index, secrets };
}
