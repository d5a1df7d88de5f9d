import type { Entry } from '../keys.ts';
import { findSecrets, type FoundSecret, secretsIn } from '../secrets.ts';
import { mapStrings } from '../variables.ts';
import type { Draft } from './snippet.ts';

/** What a README writes where the reader's own value goes. */
const PLACEHOLDER =
  /<[A-Za-z][\w ./-]*>(?=$|[&@:/])|\b(?:YOUR_[A-Z_]+|your[-_][\w-]*(?:key|token|secret|password|here))\b/g;

/** The real secrets that are spelled out in a draft. */
export function secretsOf({ entry, inputs }: Draft): FoundSecret[] {
  const found = [...findSecrets(entry), ...inputs.flatMap(secretDefault)].filter(
    ({ value }) => value.search(PLACEHOLDER) === -1,
  );
  return found.filter(({ value }, index) => found.findIndex((other) => other.value === value) === index);
}

/** Makes an input of each secret, with the secret as its answer, so that it is stored and not written. */
export function withSecretsAsInputs(pasted: Draft): Draft {
  const inputs = pasted.inputs.map((input) => {
    const [secret] = secretsOf({ ...pasted, entry: {}, inputs: [input] });
    const { default: answer, ...declaration } = input.declaration;
    return secret ? { declaration, answer: input.answer ?? String(answer) } : input;
  });
  const draft = { ...pasted, inputs };
  // Longest first, since one secret may hold another.
  const secrets = secretsOf(draft).sort((a, b) => b.value.length - a.value.length);
  return secrets.reduce(
    (next, { name, value }) => withInput(next, value, name, { password: true, answer: value }),
    draft,
  );
}

/** Makes an input of each placeholder, such as `<YOUR_TOKEN>`, which is then asked for at the first start. */
export function withPlaceholdersAsInputs(draft: Draft): Draft {
  const labels = new Map<string, string>();
  mapStrings(valuesOf(draft.entry), (text, key) => {
    for (const [found] of text.matchAll(PLACEHOLDER)) {
      labels.set(found, key && key !== 'url' ? key : found.replace(/^<?(?:your[-_ ])?|>$/gi, ''));
    }
    return text;
  });
  return [...labels]
    .sort(([a], [b]) => b.length - a.length)
    .reduce((next, [found, label]) => {
      const password = /key|token|secret|pass/i.test(found) || secretsIn(label, found).length > 0;
      return withInput(next, found, label, { password });
    }, draft);
}

/** `wanted`, or else `wanted-2` and so on. */
export function unusedName(wanted: string, taken: (name: string) => boolean): string {
  let name = wanted;
  for (let number = 2; taken(name); number++) name = `${wanted}-${number}`;
  return name;
}

function withInput(
  draft: Draft,
  text: string,
  label: string,
  { password, answer }: { password: boolean; answer?: string },
): Draft {
  const wanted = `${draft.name}-${label}`.toLowerCase().replace(/[^\p{L}\d]+/gu, '-');
  const id = unusedName(wanted, (name) => draft.inputs.some(({ declaration }) => declaration.id === name));
  // Variables that are already there are passed over, so that a short secret can't match inside one.
  const replace = (value: string): string =>
    value
      .split(/(\$\{[^{}]*\})/)
      .map((part, index) => (index % 2 ? part : part.split(text).join(`\${input:${id}}`)))
      .join('');
  return {
    ...draft,
    entry: { ...draft.entry, ...mapStrings(valuesOf(draft.entry), replace) },
    inputs: [...draft.inputs, { declaration: { id, type: 'promptString', description: label, password }, answer }],
  };
}

function secretDefault({ declaration }: Draft['inputs'][number]): FoundSecret[] {
  const { id, password, default: value } = declaration;
  return typeof value === 'string' ? secretsIn(password === true ? 'password' : id, value) : [];
}

function valuesOf(entry: Entry): Entry {
  return Object.fromEntries(
    Object.entries(entry).filter(([key]) => ['args', 'env', 'url', 'headers', 'oauth'].includes(key)),
  );
}
