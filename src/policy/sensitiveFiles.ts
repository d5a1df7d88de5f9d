import { isSecretFile } from '../base/secretFiles.ts';

// Whoever writes one of these decides what runs next, or what is allowed to.
const CONTROL_FILES = [
  /(^|\/)\.git(\/hooks(\/|$)|(\/config)?\/?$)/i,
  /(^|\/)\.git\/modules\/.{1,1024}\/(hooks(\/|$)|config$)/i,
  /(^|\/)\.postern(\/|$)/i,
  /(^|[/._-])mcp([_-](config|settings))?\.json$/i,
  /(^|\/)(claude_desktop_config\.json|\.claude\.json|\.codex\/config\.toml|\.gemini\/settings\.json)$/i,
];

/** Whether a path names an MCP config, a policy file or git's hooks, wherever it is. */
export function isControlFile(path: string): boolean {
  const slashed = path.replaceAll('\\', '/');
  return CONTROL_FILES.some((pattern) => pattern.test(slashed));
}

/** Every name of a control file holds one of these. */
const CONTROL_CUE = /\.(git|postern|codex|gemini)|(mcp|config|settings|claude)\.json/i;

/** The first control file that a command line names. */
export function controlFileIn(command: string): string | undefined {
  if (!CONTROL_CUE.test(command)) return undefined;
  return command.split(/[\s"'`=<>;&|()]+/).find((word) => CONTROL_CUE.test(word) && isControlFile(word));
}

export function isSensitiveName(text: string): boolean {
  return !/\s/.test(text) && (isSecretFile(text) || isControlFile(text));
}
