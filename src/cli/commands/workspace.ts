import { dirname, join } from 'node:path';
import { messageOf } from '../../base/errors.ts';
import { typedPath } from '../../base/home.ts';
import { isFolder, realPath } from '../../base/realPath.ts';
import { DEFAULT_CHECK_TIME_LIMIT_MS, type OwnChecks } from '../../base/workspaceServer.ts';
import { checksFault, timeLimitFault } from '../../config/ownChecks.ts';
import { sandboxFault, type SandboxSetting } from '../../config/sandbox.ts';
import { serveWorkspace } from '../../workspace/server.ts';
import type { Command } from '../command.ts';
import { confinement } from '../confinement.ts';
import { badUsage } from '../help.ts';

export const command: Command = {
  options: {
    checks: { type: 'string', default: '{}' },
    'time-limit-ms': { type: 'string', default: String(DEFAULT_CHECK_TIME_LIMIT_MS) },
    sandbox: { type: 'string', default: 'false' },
    'editor-root': { type: 'string', multiple: true, default: [] },
  },
  positionals: [0, Infinity],
  run({ positionals, values, home, signal }) {
    const folders = (positionals.length > 0 ? positionals : ['.']).map(typedPath);
    const timeLimitMs = Number(values['time-limit-ms']);
    const checks = parse('checks', values.checks) as Record<string, OwnChecks>;
    const sandbox = parse('sandbox', values.sandbox) as SandboxSetting;
    const missing = folders.find((folder) => !isFolder(folder));
    const fault = missing
      ? `${missing} is not a folder.`
      : (checksFault(checks) ?? timeLimitFault(timeLimitMs) ?? sandboxFault(sandbox));
    if (fault) throw badUsage('workspace', fault);
    const own = new Map(Object.entries(checks).map(([folder, commands]) => [realPath(typedPath(folder)), commands]));
    const dist = dirname(realPath(process.argv[1]!));
    // An agent may run us on the editor's own executable, with no window to say where the editor is.
    const beside = ['resources/app', '../Resources/app', '.'].map((path) => join(dirname(process.execPath), path));
    const installations = [...(values['editor-root'] as string[]).map(typedPath), ...beside, dirname(dist)];
    const grammars = join(dist, 'grammars');
    return serveWorkspace(
      {
        folders,
        stateFolder: home,
        checks: { own, timeLimitMs, confine: confinement(sandbox, folders, home, dist) },
        grammars,
        installations,
      },
      signal,
    );
  },
};

function parse(option: string, text: unknown): unknown {
  try {
    return JSON.parse(text as string);
  } catch (error) {
    throw badUsage('workspace', `--${option} is not JSON: ${messageOf(error)}`);
  }
}
