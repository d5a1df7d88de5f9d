import { shellWord } from '../../base/text.ts';

export interface LauncherFacts {
  home: string;
  /** The editor's own executable. */
  runtime: string;
  /** The name of the copy of the CLI to run. */
  copy: string;
  /** That copy's main file. */
  cli: string;
}

const NO_RUNTIME = 'postern: the editor has moved and Node is not on PATH. Open the editor once to repair this.';
const STAMP = /postern-launcher \d+ ([\w.+-]+)/;

/** The copy that a launcher runs. */
export function copyIn(script: string): string | undefined {
  return STAMP.exec(script)?.[1];
}

export function launcherScript(facts: LauncherFacts, platform = process.platform): string {
  const stamp = `postern-launcher 1 ${facts.copy}: the Postern extension writes this file.`;
  return platform === 'win32' ? batchScript(facts, stamp) : shellScript(facts, stamp);
}

function shellScript({ home, runtime, cli }: LauncherFacts, stamp: string): string {
  return [
    '#!/bin/sh',
    `# ${stamp}`,
    `export POSTERN_HOME=${shellWord(home)} ELECTRON_RUN_AS_NODE=1`,
    `runtime=${shellWord(runtime)}`,
    `[ -x "$runtime" ] || runtime=$(command -v node) || { echo ${shellWord(NO_RUNTIME)} >&2; exit 127; }`,
    `exec "$runtime" ${shellWord(cli)} "$@"`,
    '',
  ].join('\n');
}

function batchScript({ home, runtime, cli }: LauncherFacts, stamp: string): string {
  const escaped = (text: string): string => text.replaceAll('%', '%%');
  return [
    '@echo off',
    `rem ${stamp}`,
    'setlocal DisableDelayedExpansion',
    // The file is UTF-8. Without `<nul`, chcp would swallow what the agent has already sent.
    ...(/[^ -~]/.test(home + runtime) ? ['"%SystemRoot%\\System32\\chcp.com" 65001 <nul >nul'] : []),
    `set "POSTERN_HOME=${escaped(home)}"`,
    'set "ELECTRON_RUN_AS_NODE=1"',
    `set "runtime=${escaped(runtime)}"`,
    // PATH alone is searched: a bare `node` would be looked for in the workspace first.
    'if not exist "%runtime%" for %%I in (node.exe) do set "runtime=%%~$PATH:I"',
    `if not defined runtime (echo ${NO_RUNTIME} 1>&2 & exit /b 127)`,
    // cmd reads a script as it goes, and this one may be replaced while the gateway runs.
    `"%runtime%" "${escaped(cli)}" %* & exit /b`,
    '',
  ].join('\r\n');
}
