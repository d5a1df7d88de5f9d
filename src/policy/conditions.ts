import { basename, isAbsolute, relative, resolve } from 'node:path';
import { isDeepStrictEqual } from 'node:util';
import type { FieldError } from '../base/errors.ts';
import { isObject } from '../base/json.ts';
import { comparable, isWithin } from '../base/realPath.ts';
import { wasUnchecked, type Validator } from '../base/schema.ts';
import type { ConditionFacts } from './facts.ts';
import { textGlob } from './globs.ts';
import { isPossible, type Locate, type Location } from './locate.ts';
import type { Condition } from './types.ts';

export type CallTest = (call: ConditionFacts) => boolean;
type ValueTest = (value: unknown, call: ConditionFacts) => boolean;

/** In place of an argument's name: all the paths that a call names, in whichever arguments. */
export const ALL_PATHS = '*';

const ANCHOR = /^(\$\{workspaceFolder\}|\$\{userHome\}|~)(?:[/\\]+|$)/;

/**
 * Where an argument can be read in several ways (a list, a link, a relative path), doubt counts against the call:
 * a rule that `loosens` must hold for every reading, and one that tightens for any.
 */
export async function compileCondition(
  argument: string,
  condition: Omit<Condition, 'schema'>,
  loosens: boolean,
  validate?: Validator,
): Promise<CallTest> {
  const holds = <T>(items: T[], test: (item: T) => boolean): boolean =>
    loosens ? items.length > 0 && items.every(test) : items.some(test);
  const readings = ({ real, written }: Location): string[] => (loosens ? real : [...real, ...written]);
  const named = once((call: ConditionFacts) =>
    argument === ALL_PATHS ? call.paths : call.paths.filter((path) => `${path.argument}.`.startsWith(`${argument}.`)),
  );
  const spellings = once((call: ConditionFacts) => new Set(named(call).map(({ text }) => text)));
  const eachItem =
    (test: ValueTest): ValueTest =>
    (value, call) =>
      holds([value].flat(Infinity), (item) => test(item, call));
  /** A patch or a map of files stands for the files that it names. */
  const locationsOf = (item: unknown, call: ConditionFacts): Location[] => {
    const isPath = typeof item === 'string' && (!item.includes('\n') || spellings(call).has(item));
    return isPath ? [call.locate(item)] : typeof item === 'string' || isObject(item) ? named(call) : [];
  };
  const onPaths = (test: (path: string, call: ConditionFacts) => boolean): ValueTest => {
    const verdicts = once((call: ConditionFacts) =>
      once((locations: Location[]) => holds(locations.flatMap(readings), (path) => test(path, call))),
    );
    return eachItem((item, call) => verdicts(call)(locationsOf(item, call)));
  };
  const asPathOrText = (anchored: boolean, path: ValueTest, text: ValueTest): ValueTest => {
    return (value, call) => {
      if (!anchored && named(call).length === 0) return text(value, call);
      return path(value, call) || (!loosens && text(value, call));
    };
  };

  const tests: ValueTest[] = [];
  const { within, glob, equals } = condition;
  if (within !== undefined) {
    tests.push(onPaths((path, call) => placesOf(within, call, loosens).some((folder) => isWithin(path, folder))));
  }
  if (glob !== undefined) {
    const matches = textGlob(glob);
    const asText = eachItem((item) => typeof item !== 'object' && matches(String(item as string)));
    const globs = await Promise.all((loosens ? [glob] : meaningsOf(glob)).map((one) => pathGlob(one, loosens)));
    const asPath = onPaths((path, call) => globs.some((fits) => fits(path, call)));
    tests.push(asPathOrText(ANCHOR.test(glob), asPath, asText));
  }
  if ('equals' in condition) {
    const same = eachItem((item) => isDeepStrictEqual(item, equals));
    const asValue: ValueTest = (value, call) => isDeepStrictEqual(value, equals) || same(value, call);
    if (typeof equals !== 'string') tests.push(asValue);
    else {
      const asPath = onPaths((path, call) =>
        placesOf(equals, call, loosens).some((file) => comparable(file) === comparable(path)),
      );
      tests.push(asPathOrText(ANCHOR.test(equals), asPath, asValue));
    }
  }
  if (validate) {
    tests.push((value) => {
      const fields = validate(value);
      return wasUnchecked(fields) ? !loosens : fields.length === 0;
    });
  }
  if (argument === ALL_PATHS) return (call) => tests.every((test) => test(call.args, call));
  return (call) => holds(valuesAt(call.args, argument), (value) => tests.every((test) => test(value, call)));
}

/** What keeps an argument from fitting a schema, with each field named from the top of the arguments. */
export function misfitsOf(argument: string, validate: Validator, { args }: ConditionFacts): FieldError[] {
  const values = valuesAt(args, argument);
  const fields =
    values.length > 0 ? values.flatMap((value) => validate(value)) : [{ path: '', message: 'is required' }];
  return fields.slice(0, 10).map(({ path, message }) => ({ path: `/${argument}${path}`, message }));
}

/** Every item of a long list asks the same things about its call. */
function once<K extends object, V>(compute: (key: K) => V): (key: K) => V {
  const known = new WeakMap<K, V>();
  return (key) => {
    if (!known.has(key)) known.set(key, compute(key));
    return known.get(key)!;
  };
}

/** The values under a name such as `edits.path`. One that is missing is `undefined` only inside a list. */
function valuesAt(value: unknown, name: string): unknown[] {
  if (Array.isArray(value)) {
    return value.flatMap((item) => {
      const found = valuesAt(item, name);
      return found.length > 0 ? found : [undefined];
    });
  }
  if (!isObject(value)) return [];
  const dot = name.indexOf('.');
  const head = name.slice(0, dot);
  const nested = dot > 0 && Object.hasOwn(value, head) ? valuesAt(value[head], name.slice(dot + 1)) : [];
  return Object.hasOwn(value, name) ? [value[name], ...nested] : nested;
}

/** By locator, which lasts for one decision or one search. */
const knownPlaces = once((_locate: Locate) => once((_places: object) => new Map<string, string[]>()));

/** The real places that a path in a rule stands for. A relative one is taken from each workspace folder. */
function placesOf(text: string, call: ConditionFacts, loosens: boolean): string[] {
  const [known, key] = [knownPlaces(call.locate)(call.places), `${loosens} ${text}`];
  if (!known.has(key)) known.set(key, [...new Set(findPlaces(text, call, loosens))]);
  return known.get(key)!;
}

function findPlaces(text: string, call: ConditionFacts, loosens: boolean): string[] {
  const { folders, userHome } = call.places;
  const anchor = ANCHOR.exec(text);
  const rest = text.slice(anchor?.[0].length ?? 0);
  const bases = anchor && anchor[1] !== '${workspaceFolder}' ? [userHome] : folders;
  // A repository's policy may have been written on Windows.
  const spellings = !loosens && rest.includes('\\') ? [rest, rest.replaceAll('\\', '/')] : [rest];
  const written = spellings.flatMap((path) => {
    if (!isAbsolute(path)) return bases.map((base) => resolve(base, path));
    // In `.gitignore`, `/secrets` is at the top of the repository.
    const fromTop = !loosens && path.startsWith('/') ? folders.map((folder) => resolve(folder, `.${path}`)) : [];
    return [resolve(path), ...fromTop];
  });
  return written.flatMap((path) => {
    const { real } = call.locate(path);
    if (!loosens) return [path, ...real];
    // A link that a repository brings must not stretch an allow rule to wherever it points.
    return folders.some((folder) => isWithin(path, folder)) ? [path] : real;
  });
}

/** To forbid `secrets/` is to forbid what is in it, as in `.gitignore`, and `\` may be Windows' separator. */
function meaningsOf(glob: string): string[] {
  return [...new Set([glob, glob.replace(/\\+/g, '/')])].flatMap((one) => {
    const endsInName = /(?:^|\/)[^/*?[\](){}]+$|\/$/.test(one);
    return endsInName ? [one, `${one.replace(/\/$/, '')}/**`] : [one];
  });
}

async function pathGlob(glob: string, loosens: boolean): Promise<(path: string, call: ConditionFacts) => boolean> {
  const { default: picomatch } = await import('picomatch');
  const { base, glob: wild } = picomatch.scan(glob.replace(ANCHOR, ''), { unescape: true });
  const start = (ANCHOR.exec(glob)?.[0] ?? '') + base;
  const matches = picomatch(comparable(wild || '**'), { dot: true, flags: 's' });
  return (path, call) => {
    if (!isPossible(path)) return !loosens;
    const under = (folder: string): boolean =>
      isWithin(path, folder) && (wild ? matches(comparable(relative(folder, path))) : relative(folder, path) === '');
    if (placesOf(start, call, loosens).some(under)) return true;
    // To forbid `*.pem` or `**/.env` is to forbid it anywhere.
    return !loosens && start === '' && (matches(comparable(path)) || matches(comparable(basename(path))));
  };
}
