import { readdirSync } from 'node:fs';
import { dirname, join, relative, sep } from 'node:path';
import picomatch from 'picomatch';
import { PosternError } from '../../base/errors.ts';
import { isFolder, isWithin } from '../../base/realPath.ts';
import { hasHiddenCharacters } from '../../base/text.ts';
import type { Offer } from './projects.ts';

/** Puts a test's name and file into a command. Each stays inside one argument, and neither can become an option. */
export function wordsForTest(offer: Offer, name: string, file: string | undefined): string[] {
  // pytest reads `@file` as a list of options. On Windows a `.cmd` file expands what it is given once more.
  const unsafe = process.platform === 'win32' ? /^\s*[-@]|[\n\t"%!&|<>^]/ : /^\s*[-@]|[\n\t]/;
  if (unsafe.test(name) || hasHiddenCharacters(name)) {
    throw invalid('That name could be taken for an option or a command.', 'Give the name of a test, or part of it.');
  }
  if (file && !offer.words.includes('{path}')) throw invalid('This runner takes no path.', 'Give only the name.');
  if (file && !isWithin(file, offer.folder)) throw invalid('The path is not in this project.', 'Choose its "project".');
  const target = file && offer.byFolder && !isFolder(file) ? dirname(file) : file;
  const paths = target
    ? [`./${relative(offer.folder, target).replaceAll(sep, '/')}`]
    : (offer.everywhere ?? []).flatMap((word) => expand(word, offer.folder));
  const pattern = name.replace(/[\\^$.*+?()[\]{}|]/g, '\\$&');
  return offer.words.flatMap((word) =>
    word === '{path}' ? paths : word.replace(/\{name\}|\{pattern\}/g, (slot) => (slot === '{name}' ? name : pattern)),
  );
}

/** What the shell would have made of a glob in the test script. */
function expand(word: string, folder: string): string[] {
  const { base, glob, isGlob } = picomatch.scan(word);
  if (!isGlob || !isFolder(join(folder, base))) return [word];
  const matches = picomatch(glob);
  const found = readdirSync(join(folder, base), { recursive: /\/|\*\*/.test(glob), encoding: 'utf8' })
    .map((name) => name.replaceAll(sep, '/'))
    .filter((name) => matches(name) && !name.includes('node_modules/'));
  return found.length > 0 ? found.sort().map((name) => `./${base && `${base}/`}${name}`) : [word];
}

function invalid(message: string, suggestion: string): PosternError {
  return new PosternError('invalid_arguments', message, suggestion);
}
