import { devNull } from 'node:os';
import { digestLine, settingsIn, type CheckCommand, type Checks, type ProjectFiles } from './command.ts';
import { npmChecks } from './npm.ts';

const PYTHON_CONFIGS = ['pytest.ini', '.pytest.ini', 'pytest.toml', 'pyproject.toml', 'setup.cfg', 'tox.ini'];
const PYTHON_MARKS = [...PYTHON_CONFIGS, 'setup.py', 'conftest.py', 'requirements.txt'];
const windows = process.platform === 'win32';

/** How each toolchain's commands are found. One that a folder does not use gives none. */
export const TOOLCHAINS: Record<string, (files: ProjectFiles) => Checks> = {
  npm: npmChecks,
  python: pythonChecks,
  go: goChecks,
  cargo: cargoChecks,
  maven: mavenChecks,
};

function pythonChecks(files: ProjectFiles): Checks {
  if (!PYTHON_MARKS.some((name) => files.has(name))) return {};
  const own = ['.venv', 'venv'].map((env) => `${env}/${windows ? 'Scripts/python.exe' : 'bin/python'}`);
  const python = own.find((path) => files.has(path)) ?? (windows ? 'python' : 'python3');
  const config = PYTHON_CONFIGS.map((name) => files.read(name) ?? '').join('\n');
  const uses = (tool: string, ...names: string[]): boolean =>
    new RegExp(`^\\[(tool\\.)?${tool}[\\].]`, 'm').test(config) || names.some((name) => files.has(name));
  const module = (...words: string[]): CheckCommand => ({ words: [python, '-m', ...words] });
  const behind = PYTHON_CONFIGS.flatMap((name) => settingsIn(files, name, /^.*\baddopts\b.*(\s*\n[ \t"'\]#].*)*/gm));
  const flake8 = uses('flake8', '.flake8') ? module('flake8') : undefined;
  return {
    lint: uses('ruff', 'ruff.toml', '.ruff.toml') ? module('ruff', 'check', '--no-fix', '.') : flake8,
    compile: uses('mypy', 'mypy.ini')
      ? module('mypy', '.')
      : module('compileall', '-q', '-x', 'venv|node_modules', '.'),
    test: { ...module('pytest'), behind },
    testCase: { ...module('pytest', '-k={name}', '{path}'), behind },
  };
}

function goChecks(files: ProjectFiles): Checks {
  if (!files.has('go.mod')) return {};
  return {
    lint: { words: ['go', 'vet', './...'] },
    compile: { words: ['go', 'build', '-o', windows ? 'NUL' : devNull, './...'] },
    test: { words: ['go', 'test', './...'] },
    testCase: {
      words: ['go', 'test', '-v', '-run=^{pattern}$', '{path}'],
      everywhere: ['./...'],
      byFolder: true,
      ran: /^=== RUN/m,
    },
  };
}

function cargoChecks(files: ProjectFiles): Checks {
  if (!files.has('Cargo.toml')) return {};
  const behind = [
    ...settingsIn(files, 'Cargo.toml', /^[ \t]*(package\.)?build[ \t]*=.*/gm),
    ...['.cargo/config.toml', '.cargo/config'].flatMap((name) => digestLine(name, files.read(name))),
  ];
  const cargo = (...words: string[]): CheckCommand => ({ words: ['cargo', ...words], behind });
  return {
    lint: cargo('clippy', '--all-targets'),
    compile: cargo('check', '--all-targets'),
    test: cargo('test'),
    testCase: { ...cargo('test', '{name}'), ran: /^running [1-9]/m },
  };
}

function mavenChecks(files: ProjectFiles): Checks {
  const pom = files.read('pom.xml');
  if (pom === undefined) return {};
  const wrapper = windows ? 'mvnw.cmd' : 'mvnw';
  const builds = pom
    .split(/(?=<build[\s>])/)
    .slice(1)
    .map((part) => part.slice(0, part.lastIndexOf('</build') >>> 0));
  const plugins = [...new Set(builds.join('').match(/(?<=<artifactId>)[^<]+/g))];
  const behind = [
    ...(builds.length > 0
      ? digestLine(`pom.xml <build>, with ${plugins.join(', ') || 'no plugins'}`, builds.join(''))
      : []),
    ...['.mvn/maven.config', '.mvn/jvm.config'].flatMap((name) => settingsIn(files, name, /\S.*/g)),
  ];
  const maven = (...words: string[]): CheckCommand => ({
    words: [files.has(wrapper) ? `./${wrapper}` : 'mvn', '--batch-mode', '--no-transfer-progress', ...words],
    behind,
  });
  const linter = ['checkstyle', 'spotless', 'pmd'].find((name) => plugins.some((plugin) => plugin.includes(name)));
  return {
    lint: linter ? maven(`${linter}:check`) : undefined,
    compile: maven('test-compile'),
    test: maven('test'),
    testCase: { ...maven('test', '-Dtest={name}', '-Dsurefire.failIfNoSpecifiedTests=false'), ran: /Tests run: [1-9]/ },
  };
}
