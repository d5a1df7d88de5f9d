import { mkdirSync } from 'node:fs';
import { join } from 'node:path';
import { modelEndpoint } from './modelEndpoint.ts';
import { scratch } from './scratch.ts';

export const call = (name, args = {}) => ({ calls: [{ name, args }] });

export const patch = (path, from, to) =>
  call('workspace__apply_patch', { patch: `--- a/${path}\n+++ b/${path}\n@@ -1 +1 @@\n-${from}\n+${to}\n` });

/** A workspace in which `evaluate` runs `postern eval` against a scripted model. Its results are never a score. */
export function evalBox(t) {
  const box = scratch(t);
  const temporary = join(box.root, 'tmp');
  mkdirSync(temporary);
  const evaluate = async (script, args, env = {}) => {
    const { url, requests } = await modelEndpoint(t, script);
    const words = ['eval', '--model-url', url, '--model', 'scripted', ...args];
    return Object.assign(await box.cli(words, { POSTERN_WORKSPACE_TOOLS: '', TMPDIR: temporary, ...env }), {
      requests,
    });
  };
  return { ...box, temporary, evaluate };
}
