import { stemmer } from 'stemmer';

const STOP_WORDS = new Set(
  `a about all also am an and any are as at be been but by can could did do does each for from had has have how i if
  in inside into is it its just me more my need of on once one or our own please several should so some someone still
  than that the their them then there these they this those to up us want was we were what when where which who why
  will with would you your`.split(/\s+/),
);

/** Verbs that people and tools use for the same act. */
const VERBS = [
  'create add make new insert post open',
  'get read show view see display retrieve fetch load list describe open',
  'search find look lookup locate query',
  'update edit change modify patch replace set',
  'delete remove erase drop clear destroy discard',
  'write save store put',
  'send post tell notify',
  'reply answer respond comment',
  'run execute exec evaluate invoke',
  'start begin launch',
  'stop end close quit cancel',
  'move rename put',
  'copy duplicate clone fork',
  'navigate go visit open',
  'select choose pick switch',
  'click press tap',
  'type enter fill',
  'wait pause',
  'check verify audit validate inspect',
  'upload attach',
  'connect link associate relate',
];

/** Everyday words and short forms for the things that software deals in. */
const NOUNS = [
  'folder directory dir',
  'repository repo',
  'issue ticket bug',
  'image picture photo screenshot',
  'page site website webpage',
  'url link address',
  'user person people member account',
  'document doc docs documentation',
  'config configuration setting',
  'database db',
  'record row entry',
  'message chat',
  'email mail',
  'dialog popup alert',
  'log output',
  'info information details metadata',
  'size big large',
  'error failure',
  'kubernetes k8s cluster',
];

const SHORT_FORMS: Array<[RegExp, string]> = [
  [/\bPRs?\b/gi, 'pull request'],
  [/\bMRs?\b/g, 'merge request'],
];

let synonyms: Map<string, string[]> | undefined;

/** The stems of the words that carry meaning. */
export function stemsOf(text: string): string[] {
  const words = text.toLowerCase().split(/[^\p{L}\d]+/u);
  return words.filter((word) => word && !STOP_WORDS.has(word)).map((word) => stemmer(word));
}

/** Adds the parts of each name such as `getPullRequest`. The whole stays, since `GitHub` is one word. */
export function withNamesApart(text: string): string {
  return text.replace(/[A-Za-z\d]+/g, (word) => {
    const parts = word.split(/(?<=[a-z\d])(?=[A-Z])/);
    return parts.length > 1 ? [word, ...parts].join(' ') : word;
  });
}

/** A question asks for something to be read, though it has no verb that says so. */
export function withImpliedVerb(request: string): string {
  return /^\s*(?:what|which|who|when|where|why|is|are|was|were|did|does)\b/i.test(request) ? `get ${request}` : request;
}

export function withShortFormsSpelled(request: string): string {
  return SHORT_FORMS.reduce((text, [short, long]) => text.replace(short, long), request);
}

export function synonymsOf(stem: string): string[] {
  if (!synonyms) {
    synonyms = new Map();
    for (const group of [...VERBS, ...NOUNS].map(stemsOf)) {
      for (const word of group)
        synonyms.set(word, [...(synonyms.get(word) ?? []), ...group.filter((other) => other !== word)]);
    }
  }
  return synonyms.get(stem) ?? [];
}
