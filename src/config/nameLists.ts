import type { NameList } from './dialects.ts';
import type { ConfigDocument } from './document.ts';
import { mayMention } from './textFile.ts';
import type { ConfigProblem } from './types.ts';

/** With a `fault` the list is unknown, and whatever it could switch off must stay off. */
export interface Names {
  names: string[];
  fault?: ConfigProblem;
}

export function readNames({ file, path }: NameList, document: ConfigDocument | undefined): Names {
  if (!document) return { names: [] };
  const key = path.at(-1)!;
  const list = document.get(path);
  const unknown = (message: string, line = document.lineOf(path)): Names => ({
    names: [],
    fault: { file, line, message: `${message} Until then, no server starts that "${key}" could switch off.` },
  });
  // A slip anywhere in the file can hide the list. An empty one, as hosts write by default, hides nothing.
  const [first] = document.errors;
  const hidden = first && list === undefined && mayMention(file, new RegExp(`\\b${key}\\W{0,4}:(?!\\s*\\[\\s*\\])`));
  const syntax = hidden ? first : document.errorIn(path);
  if (syntax) return unknown(`${syntax.message} Correct the file.`, syntax.line);
  if (document.repeatedKeys(path.slice(0, -1)).includes(key)) return unknown(`"${key}" is here twice. Join the two.`);
  const names: unknown = list ?? [];
  if (Array.isArray(names) && names.every((item) => typeof item === 'string')) return { names };
  return unknown(`"${key}" must be a list of strings. Correct it.`);
}
