import { parse } from 'shell-quote';
import { isObject, type JsonObject } from '../../base/json.ts';
import { count } from '../../base/text.ts';
import { digestLine, settingsIn, type CheckCommand, type Checks, type ProjectFiles } from './command.ts';
import { manifestOf, packagesReached, prerequisites } from './packages.ts';

const MAX_SHOWN_SCRIPTS = 20;
const MAX_SCRIPTS = 5000;
const LOCK_FILES = { 'pnpm-lock.yaml': 'pnpm', 'yarn.lock': 'yarn', 'bun.lock': 'bun', 'bun.lockb': 'bun' };
const RUNS_SCRIPTS = /\b(npm|pnpm|yarn|bun|run-[sp]|concurrently|turbo|lerna|nx|wireit)\b|--run\b/;
const PLACEHOLDER = /no test specified/;
const SOME_PASSED = /\b[1-9]\d* pass(ed|ing)\b|\bpass [1-9]/;
/** From Node 22, a file in which no test has the name is itself reported as a test that passed. */
const NODE_PASSED =
  /^(?=[^]*\bpass [1-9])(?:[^]*\n)? *(ok \d+ - |✔ )(?!(\S+|.*[\\/].*)\.[cm]?[jt]sx?( \([\d.]+ms\))?\r?\n)/;
const NAME_OPTIONS: Record<string, string> = {
  vitest: '--testNamePattern={pattern}',
  jest: '--testNamePattern={pattern}',
  mocha: '--grep={pattern}',
  node: '--test-name-pattern={pattern}',
  tsx: '--test-name-pattern={pattern}',
};

export function npmChecks(files: ProjectFiles): Checks {
  const manifest = manifestOf(files);
  if (!manifest) return {};
  const declared = typeof manifest.packageManager === 'string' && /^(npm|pnpm|yarn|bun)@/.exec(manifest.packageManager);
  const client = declared ? declared[1]! : (Object.entries(LOCK_FILES).find(([lock]) => files.has(lock))?.[1] ?? 'npm');
  const scripts = scriptsOf(manifest);
  const script = (...names: string[]): CheckCommand | undefined => {
    const name = names.find((candidate) => scripts.has(candidate) && !PLACEHOLDER.test(scripts.get(candidate)!));
    return name === undefined ? undefined : withScripts([client, 'run', name], files);
  };
  const tsc = files.has('tsconfig.json')
    ? { words: ['node_modules/.bin/tsc', '--noEmit', '--pretty', 'false'] }
    : undefined;
  return {
    lint: script('lint'),
    compile: script('typecheck', 'type-check', 'check-types', 'check:types', 'compile') ?? script('build') ?? tsc,
    test: script('test'),
    testCase: [...reached('npm test', scripts)].map(([, text]) => oneTest(text)).find(Boolean),
  };
}

/** A command, with the scripts that it runs and those that they run, in any package. */
export function withScripts(words: string[], files: ProjectFiles): CheckCommand {
  const settings = [
    ...settingsIn(files, '.npmrc', /^[ \t]*["']?(script[-_]shell|node[-_]options|workspaces?|prefix)\b.*/gim),
    ...settingsIn(files, '.yarnrc.yml', /^yarnPath\b.*/gm),
  ];
  const scripts = scriptLines([...words, ...settings].join(' '), files);
  if (scripts.length === 0) return { words, behind: [] };
  const rest = scripts.slice(MAX_SHOWN_SCRIPTS);
  const others = digestLine(count(rest.length, 'more script'), rest.length > 0 ? JSON.stringify(rest) : undefined);
  return { words, behind: [...scripts.slice(0, MAX_SHOWN_SCRIPTS), ...others, ...settings] };
}

function scriptLines(command: string, files: ProjectFiles): string[] {
  const found = new Set<string>();
  const known = new Map<string, Map<string, string>>();
  const elsewhere = (text: string, from: string): Array<{ folder: string; line: string }> => {
    if (!RUNS_SCRIPTS.test(text)) return [];
    const line = [text, ...prerequisites(text, files).map((name) => `npm run ${name}`)].join(';');
    return packagesReached(text, from, files).map((folder) => ({ folder, line }));
  };
  const queue = [{ folder: '.', line: command }, ...elsewhere(command, '.')];
  for (const { folder, line } of queue) {
    if (!known.has(folder)) known.set(folder, scriptsOf(manifestOf(files, folder) ?? {}));
    for (const [name, text] of reached(line, known.get(folder)!)) {
      const shown = `script ${name}${folder === '.' ? '' : ` of ${folder}`}: ${text}`;
      // Links can give one folder endless names.
      if (found.has(shown) || found.size >= MAX_SCRIPTS) continue;
      found.add(shown);
      queue.push(...elsewhere(text, folder));
    }
  }
  return [...found];
}

function scriptsOf({ scripts }: JsonObject): Map<string, string> {
  const entries = Object.entries(isObject(scripts) ? scripts : {});
  return new Map(entries.filter((entry): entry is [string, string] => typeof entry[1] === 'string'));
}

/** It errs on the side of showing: any word of a line that runs scripts may name one, or a family as `lint:*` does. */
function reached(line: string, scripts: Map<string, string>): Map<string, string> {
  const found = new Map<string, string>();
  const lines = [line];
  for (const text of lines) {
    const steps = text.split(/&&|\|\||;/).filter((step) => RUNS_SCRIPTS.test(step));
    for (const word of steps.flatMap((step) => step.replace(/\b(npm|pnpm|yarn):/g, '').split(/[\s"'&|()\\=,]+/))) {
      const family = word.includes('*') ? word.slice(0, word.indexOf('*')) : undefined;
      const names = family ? [...scripts.keys()].filter((name) => name.startsWith(family)) : [word];
      for (const name of names
        .filter((known) => scripts.has(known))
        .flatMap((known) => [`pre${known}`, known, `post${known}`])) {
        if (found.has(name) || !scripts.has(name)) continue;
        found.set(name, scripts.get(name)!);
        lines.push(scripts.get(name)!);
      }
    }
  }
  return found;
}

/**
 * The runner's own step of a test script, as words. `npm test -- NAME` would hand the name to a shell.
 * Nothing where the step needs a shell, or the runner is not known.
 */
function oneTest(script: string): CheckCommand | undefined {
  // After a `cd`, a step would need another folder.
  const [here = ''] = script.split(/\b(?:cd|pushd)\s/);
  for (const step of here.split('&&').filter((text) => !/[$`]/.test(text))) {
    const entries = parse(step);
    const words = entries.flatMap((entry) =>
      typeof entry === 'string' ? entry : 'pattern' in entry ? entry.pattern : [],
    );
    const start = words.findIndex((word) => !/^(\w+=|cross-env$|npx$)/.test(word));
    const [runner = '', ...args] = words.slice(start);
    const builtIn = runner === 'node' || runner === 'tsx';
    if (words.length < entries.length || !Object.hasOwn(NAME_OPTIONS, runner)) continue;
    if (builtIn && !args.includes('--test')) continue;
    const isFile = (word: string, at: number): boolean =>
      !word.startsWith('-') &&
      !/^-(?!-test$)[^=]*$/.test(args[at - 1] ?? '') &&
      (builtIn || (runner === 'mocha' && /[*/]/.test(word)));
    const settings = words.slice(0, start).flatMap((word) => {
      const [, name, value = ''] = /^(\w+)=(.*)/s.exec(word) ?? [];
      return name ? [[name, value] as const] : [];
    });
    return {
      words: [
        runner === 'node' ? runner : `node_modules/.bin/${runner}`,
        ...args.filter((word, at) => !isFile(word, at)),
        NAME_OPTIONS[runner]!,
        '{path}',
      ],
      env: Object.fromEntries(settings),
      everywhere: args.filter(isFile),
      ran: builtIn ? NODE_PASSED : SOME_PASSED,
    };
  }
  return undefined;
}
