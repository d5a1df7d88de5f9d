import { digestOf } from '../base/digest.ts';
import { isObject } from '../base/json.ts';
import { oneLine } from '../base/text.ts';
import type { InputDefinition, ServerSource } from './types.ts';
import { VariableError } from './variables.ts';

export type InputOwner = Pick<ServerSource, 'file' | 'scope' | 'path'>;

/**
 * Where an answer is kept. The servers of one of the user's own files share answers. In a workspace file each server
 * has its own, so that an entry which arrives with a pull can't read what was given to another.
 */
export function inputKey({ file, scope, path }: InputOwner, id: string): string {
  return `input:${digestOf([file, scope === 'workspace' ? path.at(-1) : null, id])}`;
}

/** Looks an id up in a file's `inputs`. */
export function findInput(declared: unknown, id: string, owner: InputOwner): InputDefinition {
  const input: unknown = Array.isArray(declared)
    ? declared.find((item) => isObject(item) && item.id === id)
    : undefined;
  const name = `The input "${oneLine(id, 60)}"`;
  if (!isObject(input)) throw new VariableError(`${name} is not in this file's "inputs".`);
  if (input.type !== undefined && input.type !== 'promptString' && input.type !== 'pickString') {
    throw new VariableError(`${name} must have the type "promptString" or "pickString".`);
  }
  const options = (Array.isArray(input.options) ? input.options : [])
    .map((option: unknown) => (isObject(option) ? option.value : option))
    .filter((option) => typeof option === 'string');
  if (input.type === 'pickString' && options.length === 0) throw new VariableError(`${name} has no "options".`);
  const password = input.password === true;
  return {
    id,
    key: inputKey(owner, id),
    description: typeof input.description === 'string' ? input.description : id,
    password,
    ...(typeof input.default === 'string' && { default: input.default }),
    ...(input.type === 'pickString' && { options }),
  };
}
