// The check tools against real toolchains. Each project has one test that passes and one that fails.
import assert from 'node:assert/strict';
import { symlinkSync } from 'node:fs';
import { homedir } from 'node:os';
import { join } from 'node:path';
import { test } from 'node:test';
import { installPeers } from '../bench/peers.ts';
import { scratch } from '../support/scratch.ts';
import { connectWorkspace, writeFiles } from '../support/workspace.ts';

const script = (runner, header) => ({
  runner,
  files: {
    'package.json': { scripts: { test: runner } },
    [`test/a.test.${header ? 'mjs' : 'js'}`]: `${header}\nit('good', () => {});\nit('bad', () => { throw new Error('boom'); });`,
  },
});

const PROJECTS: Record<string, { files: object; runner?: string; good?: string; source?: string }> = {
  jest: script('jest', ''),
  mocha: script('mocha', ''),
  vitest: script('vitest run', "import { it } from 'vitest';"),
  pytest: {
    files: { 'pytest.ini': '[pytest]\n', 'test_a.py': 'def test_good(): pass\ndef test_bad(): assert 0, "boom"\n' },
    source: 'test_a.py',
  },
  go: {
    files: {
      'go.mod': 'module a\n',
      'a.go': 'package a\n',
      'a_test.go':
        'package a\nimport "testing"\nfunc TestGood(t *testing.T) {}\nfunc TestBad(t *testing.T) { t.Fatal("boom") }\n',
    },
    good: 'TestGood',
    source: 'a.go',
  },
  cargo: {
    files: {
      'Cargo.toml': '[package]\nname = "a"\nversion = "0.1.0"\nedition = "2024"\n',
      'src/lib.rs': '#[test] fn good() {}\n#[test] fn bad() { panic!("boom") }\n',
    },
    source: 'src/lib.rs',
  },
  maven: {
    files: {
      'pom.xml': `<project><modelVersion>4.0.0</modelVersion><groupId>a</groupId><artifactId>a</artifactId><version>1</version>
        <properties><maven.compiler.release>25</maven.compiler.release></properties>
        <dependencies><dependency><groupId>junit</groupId><artifactId>junit</artifactId><version>4.13.2</version></dependency></dependencies>
        <build><plugins><plugin><artifactId>maven-surefire-plugin</artifactId><version>3.2.5</version></plugin></plugins></build></project>`,
      'src/test/java/ATest.java':
        'public class ATest { @org.junit.Test public void good() {} @org.junit.Test public void bad() { throw new Error("boom"); } }',
    },
    good: 'ATest#good',
    source: 'src/test/java/ATest.java',
  },
};

for (const [name, { files, runner, good = 'good', source }] of Object.entries(PROJECTS)) {
  test(name, async (t) => {
    const box = scratch(t);
    writeFiles(box, { ...files });
    if (runner)
      symlinkSync(
        join(installPeers('jest@30', 'mocha@12', 'vitest@5'), 'node_modules'),
        join(box.workspace, 'node_modules'),
      );
    const { ok, refused } = await connectWorkspace(box, {
      env: { ...process.env, HOME: homedir(), POSTERN_HOME: box.home },
    });
    const patient = { onprogress: () => undefined, resetTimeoutOnProgress: true };
    const failuresOf = (text) => {
      return /^Failed.*\n(?:.+\n)*\nFailures:\n([^]*?)\n\n(Output|The last)/.exec(text)?.[1] ?? text;
    };
    assert.match(failuresOf(await refused('run_tests', {}, patient)), /^(?!Failed).*bad[^]*boom/i);
    assert.match(await ok('run_test_case', { name: good }, patient), /^Passed/);
    await refused('run_test_case', { name: 'absent' }, patient);
    if (!source) return;
    await ok('compile_check', {}, patient);
    box.write(source, `${box.read(source)}\n) broken\n`);
    assert.ok(
      failuresOf(await refused('compile_check', {}, patient))
        .split('\n', 2)
        .join()
        .includes(source),
    );
  });
}
