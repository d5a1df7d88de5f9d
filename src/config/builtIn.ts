import { resolve } from 'node:path';
import { digestOf } from '../base/digest.ts';
import { PosternError } from '../base/errors.ts';
import { expandTilde } from '../base/home.ts';
import { isObject, type JsonObject } from '../base/json.ts';
import { isWithin, realPath } from '../base/realPath.ts';
import { oneLine, saysOff } from '../base/text.ts';
import { VERSION } from '../base/version.ts';
import { toolchainEnvironment } from '../base/workspaceServer.ts';
import type { ConfigDocument } from './document.ts';
import { checksFault, timeLimitFault } from './ownChecks.ts';
import { checksSandbox, sandboxFault, type SandboxSetting } from './sandbox.ts';
import { userFile } from './sources.ts';
import { mayMention } from './textFile.ts';
import type { ConfigOptions, ConfigProblem, ServerDefinition } from './types.ts';

/** The server's name, and the key of its settings in the user's own file. */
const NAME = 'workspace';
const SETTINGS: Record<string, (value: unknown) => string | undefined> = {
  checks: checksFault,
  timeLimitMs: timeLimitFault,
  sandbox: sandboxFault,
};

/** The coding tools for the open folders. Only `userDocument` configures them, so no file in a workspace can. */
export function builtInServer(
  { builtIn, env, home, folders: open }: ConfigOptions,
  userHome: string,
  userDocument: ConfigDocument | undefined,
): ServerDefinition | undefined {
  if (!builtIn || saysOff(env.POSTERN_WORKSPACE_TOOLS)) return undefined;
  // Reads ask nobody, and an agent that happens to start in the home folder or `/` should not get all of it.
  const folders = open.filter((folder) => !isWithin(realPath(userHome), realPath(folder)));
  const [folder] = folders;
  if (!folder) return undefined;

  const file = userFile(home);
  const at = (...path: string[]): number => userDocument?.lineOf(path) ?? 1;
  const written = userDocument?.get([NAME]) ?? {};
  const settings = isObject(written) ? written : {};
  const problems: ConfigProblem[] = Object.entries(settings).flatMap(([key, value]) => {
    const unknown = `"${oneLine(key, 40)}" is not one of ${Object.keys(SETTINGS).join(', ')}.`;
    const message = Object.hasOwn(SETTINGS, key) ? SETTINGS[key]!(value) : unknown;
    return message ? [{ file, line: at(NAME, key), message }] : [];
  });
  if (!isObject(written)) problems.push({ file, line: at(NAME), message: `"${NAME}" must be an object of settings.` });
  const [broken] = userDocument?.errors ?? [];
  // A slip anywhere in the file can hide the settings, and checks would then run outside the user's sandbox.
  if (broken && mayMention(file, /\bworkspace\W{0,4}:/)) problems.unshift({ file, ...broken });

  const args = [NAME, ...folders, ...(problems.length === 0 ? optionsOf(settings, folders, userHome) : [])];
  const sandbox = problems.length === 0 && (settings.sandbox as SandboxSetting | undefined);
  return {
    name: NAME,
    source: { host: 'built-in', label: 'Built-in', scope: 'built-in', file, line: at(NAME), path: [NAME], folder },
    alsoIn: [],
    launch: {
      transport: 'stdio',
      command: process.execPath,
      args: [builtIn.cli, ...args, ...(builtIn.editorRoot ? ['--editor-root', builtIn.editorRoot] : [])],
      env: {
        ...toolchainEnvironment(env),
        POSTERN_HOME: home,
        ...(process.versions.electron && { ELECTRON_RUN_AS_NODE: '1' }),
      },
      cwd: folder,
      framing: 'newline',
      ...(sandbox && { sandbox: checksSandbox(sandbox, folders, userHome) }),
    },
    // The same for the editor and the CLI, which share what it last offered.
    fingerprint: digestOf([VERSION, args]),
    inputs: [],
    secrets: [],
    timeoutMs: 60_000,
    disabled: false,
    toolFilter: {},
    watch: [],
    problems,
    warnings: [],
  };
}

/** For removing, copying or distrusting it. */
export function builtInRefusal(name: string): PosternError {
  const suggestion = `To switch it off, disable it, or add "${name}" to "disabledServers" in your own mcp.json.`;
  return new PosternError('unsupported', `${name} is a part of Postern.`, suggestion);
}

/** Only what concerns these folders, so that an edit for another project restarts nothing. */
function optionsOf({ checks = {}, timeLimitMs, sandbox }: JsonObject, folders: string[], userHome: string): string[] {
  const roots = folders.map((folder) => realPath(folder));
  const own = Object.entries(checks as JsonObject)
    .map(([path, commands]) => [realPath(resolve(userHome, expandTilde(path, userHome))), commands] as const)
    .filter(([path]) => roots.includes(path));
  return [
    ...(own.length > 0 ? ['--checks', JSON.stringify(Object.fromEntries(own))] : []),
    ...(typeof timeLimitMs === 'number' ? ['--time-limit-ms', String(timeLimitMs)] : []),
    ...(sandbox ? ['--sandbox', JSON.stringify(sandbox)] : []),
  ];
}
