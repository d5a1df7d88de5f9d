// Postern is made to depend on this, so it activates when the benchmark says, in an editor that is otherwise quiet.
const { existsSync, rmSync } = require('node:fs');
const { setTimeout: sleep } = require('node:timers/promises');
const vscode = require('vscode');

const WATCHED_MS = 2000;

exports.activate = async () => {
  const signal = `${process.env.POSTERN_HOME}/go`;
  while (!existsSync(signal)) await sleep(50);
  rmSync(signal);
  const [began, start] = [Date.now(), performance.now()];
  const timing = { began, resolved: 0, stall: 0 };
  const postern = vscode.extensions.getExtension('postern.postern');
  const watch = async () => {
    for (let last = start; !timing.resolved || last - start < WATCHED_MS;) {
      await sleep(1);
      const now = performance.now();
      [timing.stall, last] = [Math.max(timing.stall, now - last), now];
      if (postern.isActive) timing.resolved ||= now - start;
    }
    return timing;
  };
  return { timing: watch() };
};
