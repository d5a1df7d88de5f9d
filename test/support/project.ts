import { scratch } from './scratch.ts';

/** A workspace for the built-in tools, whose one test fails until `FIX` is applied. */
export function brokenProject(t) {
  const box = scratch(t);
  delete box.env.POSTERN_WORKSPACE_TOOLS;
  box.write('src/add.mjs', 'export const add = (a, b) => a - b;\n');
  box.write('check.sh', 'grep -q "a + b" src/add.mjs || { echo "not ok 1 - adds"; exit 1; }\n');
  box.write(`${box.home}/mcp.json`, { workspace: { checks: { [box.workspace]: { test: ['sh', 'check.sh'] } } } });
  return box;
}

export const calling = (name, args = {}, text?) => ({ text, calls: [{ name, args }] });
export const creating = (path) =>
  calling('workspace__apply_patch', { patch: `--- /dev/null\n+++ b/${path}\n@@ -0,0 +1 @@\n+new\n` });

export const FIX = calling('workspace__apply_patch', {
  _reason: 'The sign is wrong.',
  patch:
    '--- a/src/add.mjs\n+++ b/src/add.mjs\n@@ -1 +1 @@\n-export const add = (a, b) => a - b;\n+export const add = (a, b) => a + b;\n',
});
export const RUN_TESTS = calling('workspace__run_tests');
export const PLAN = calling('propose_plan', {
  goal: 'Fix add',
  tools: ['workspace__apply_patch', 'workspace__run_tests'],
  paths: ['src'],
});
