import assert from 'node:assert/strict';
import { existsSync, readdirSync, readFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { test } from 'node:test';
import { ERROR_CODES } from '../../src/base/errors.ts';
import { helpOnOption } from '../../src/cli/optionHelp.ts';
import { COMMANDS } from '../../src/cli/table.ts';
import { ROOT } from '../support/scratch.ts';

const read = (file) => readFileSync(join(ROOT, file), 'utf8');
const { contributes, scripts } = JSON.parse(read('package.json'));
const MANUAL = readdirSync(join(ROOT, 'docs'))
  .filter((name) => name.endsWith('.md'))
  .map((name) => `docs/${name}`);
const PAGES = ['README.md', 'CHANGELOG.md', 'scripts/demo/README.md', ...MANUAL];
const everything = PAGES.map(read).join('\n');

const COMMON = ['json', 'config', 'capture', 'help', 'version'];
const OPTIONS: Record<string, string[]> = {};
for (const [name, entry] of Object.entries(COMMANDS))
  OPTIONS[name] = Object.keys((await entry.load()).command.options ?? {});

/** Each match of the pattern, in any page, that `holds` rejects. */
function wrong(pattern: RegExp, holds: (match: string[], page: string) => unknown) {
  const found = PAGES.flatMap((page) => [...read(page).matchAll(pattern)].map((match) => ({ page, match })));
  assert.ok(found.length > 0, `Nothing matches ${pattern}`);
  return found.filter(({ page, match }) => !holds(match, page)).map(({ page, match }) => `${page}: ${match[0]}`);
}

test('links lead to a file and a heading, and named files exist', () => {
  const anchors = (file) =>
    [...read(file).matchAll(/^#+ (.*)/gm)].map(([, title]) =>
      title
        .toLowerCase()
        .replace(/[^\w -]/g, '')
        .replaceAll(' ', '-'),
    );
  const leads = ([, path, anchor]: string[], page) => {
    const file = path ? join(dirname(page), path) : page;
    return existsSync(join(ROOT, file)) && (!anchor || anchors(file).includes(anchor));
  };
  assert.deepEqual(wrong(/\]\((?!https?:)([^)#]*)(?:#([^)]+))?\)/g, leads), []);
  const named = /`((?:src|test|scripts|media|webview)\/[\w./-]+)`/g;
  assert.deepEqual(
    wrong(named, ([, path]) => existsSync(join(ROOT, path))),
    [],
  );
  assert.deepEqual(
    MANUAL.filter((page) => !read('README.md').includes(`(${page})`)),
    [],
  );
});

test('each command line uses a real command and its own options', () => {
  const line = /(?:^|`|\$\()postern ([a-z]+)((?:\\\n|[^`#\n])*)/gm;
  const runs = ([, name, rest]: string[]) =>
    OPTIONS[name] &&
    [...rest.split(' -- ')[0].matchAll(/--([a-z-]+)/g)].every(([, option]) =>
      [...COMMON, ...OPTIONS[name]].includes(option),
    );
  assert.deepEqual(wrong(line, runs), []);
  const known = [...COMMON, ...Object.values(OPTIONS).flat(), 'inspect' /* Node's */];
  assert.deepEqual(
    wrong(/`--([a-z-]+)/g, ([, option]) => known.includes(option)),
    [],
  );
  assert.deepEqual(
    wrong(/npm run ([\w:]+)/g, ([, name]) => scripts[name]),
    [],
  );
});

test("each of the editor's commands and settings that is named exists", () => {
  const titles = contributes.commands.map(({ title }) => title);
  assert.deepEqual(
    wrong(/\*\*Postern: ([^*]+)\*\*/g, ([, title]) => titles.includes(title.replace(/\s+/g, ' '))),
    [],
  );
  const settings = /`(postern\.(?:audit|undo|capture|sources|gateway|agent)\.\w+)`/g;
  assert.deepEqual(
    wrong(settings, ([, name]) => contributes.configuration.properties[name]),
    [],
  );
});

test('each command, option, error code and setting is in the manual', () => {
  const absent = (text, names, form) => names.filter((name) => !new RegExp(`${form}${name}(?![\\w-])`).test(text));
  assert.deepEqual(absent(read('docs/cli.md'), [...Object.keys(COMMANDS), ...Object.keys(ERROR_CODES)], '`'), []);
  assert.deepEqual(absent(everything, Object.values(OPTIONS).flat(), '--'), []);
  assert.deepEqual(absent(everything, Object.keys(contributes.configuration.properties), '`'), []);
});

test('the help explains each option, and shows a value for those that take one', async () => {
  for (const [name, entry] of Object.entries(COMMANDS)) {
    for (const [option, { type }] of Object.entries((await entry.load()).command.options ?? {})) {
      const [usage, meaning] = helpOnOption(name, option);
      assert.ok(meaning, `Add ${name} --${option} to src/cli/optionHelp.ts.`);
      assert.equal(usage.includes(' '), type === 'string', `${name} ${usage}`);
    }
  }
});
