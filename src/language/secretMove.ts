import { PosternError } from '../base/errors.ts';
import { isObject, type JsonObject, valueAt } from '../base/json.ts';
import { POSTERN } from '../config/dialects.ts';
import { withSecretsAsInputs } from '../config/paste/draftInputs.ts';
import { inputKey } from '../config/inputs.ts';
import { type JsonPath, parseJsonc } from '../config/jsonc.ts';
import { checkEntry } from '../config/keys.ts';
import type { Draft } from '../config/paste/snippet.ts';
import { applyJsonEdits } from '../config/textEdit.ts';
import type { OwnFile } from './files.ts';
import { stringsIn } from './strings.ts';

interface Rewrite {
  /** The values that hold a secret, each as it reads with an input in the secret's place. */
  values: Array<{ path: JsonPath; value: string }>;
  inputs: Draft['inputs'];
}

const ignore = (): void => undefined;

/** What Add Server would have made of the entry. */
export function secretsAsInputs(name: string, raw: JsonObject, declared: unknown): Rewrite {
  const path = [POSTERN.key, name];
  const entry = checkEntry(raw, { problem: ignore, warning: ignore });
  const taken = (Array.isArray(declared) ? declared : []).filter(isObject).map(({ id }) => ({ declaration: { id } }));
  const moved = withSecretsAsInputs({ name, entry, inputs: taken } as Draft);
  const before = stringsIn(entry, path);
  const values = stringsIn(moved.entry, path).flatMap(([at, value], index) =>
    value === before[index]?.[1] ? [] : { path: at, value },
  );
  const isUsed = (id: string): boolean => values.some(({ value }) => value.includes(`\${input:${id}}`));
  return { values, inputs: moved.inputs.slice(taken.length).filter(({ declaration }) => isUsed(declaration.id)) };
}

/** The file's text without one server's secrets, and what to store under which key. */
export function planSecretMove(
  text: string,
  { file, scope }: OwnFile,
  name: string,
): { text: string; answers: Array<[key: string, value: string]> } {
  const { value, errors } = parseJsonc(text);
  const [error] = errors;
  if (error) {
    const message = `${file}:${error.line}: ${error.message}`;
    throw new PosternError('invalid_config', message, 'Nothing was moved. Fix that first.');
  }
  const path = [POSTERN.key, name];
  const raw = valueAt(value, path);
  const { values, inputs } = secretsAsInputs(name, isObject(raw) ? raw : {}, valueAt(value, ['inputs']));
  const declarations = inputs.map(({ declaration }) => ({ path: ['inputs', -1], value: declaration }));
  return {
    text: applyJsonEdits(text, [...values, ...declarations]),
    answers: inputs.map(({ declaration, answer }) => [inputKey({ file, scope, path }, declaration.id), answer!]),
  };
}
