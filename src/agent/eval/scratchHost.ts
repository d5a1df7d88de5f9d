import { writeFile } from 'node:fs/promises';
import { makePrivateFolder, PRIVATE_FILE } from '../../base/home.ts';
import { DIALECTS } from '../../config/dialects.ts';
import { userFile } from '../../config/sources.ts';
import { PosternError } from '../../base/errors.ts';
import { Host } from '../../host/host.ts';
import { unattendedShell } from './approver.ts';

export interface ScratchSettings {
  /** The host of the folder that the user is in. It starts nothing, and lends its restrictions and its secrets. */
  userHost: Host;
  /** Globs over `SERVER__TOOL`: the tools of the user's servers that may write. */
  allowed: string[];
  /** For the built-in checks. */
  sandbox: boolean;
  timeLimitMs: number;
  captureFile?: string;
}

/** A host whose workspace is the copy, with a state folder of its own. It trusts nothing, and has no allow rule. */
export async function scratchHost(copy: string, home: string, settings: ScratchSettings): Promise<Host> {
  const { userHost, sandbox, timeLimitMs, captureFile } = settings;
  const { env, builtIn, configFile, secrets } = userHost.options;
  makePrivateFolder(home);
  await writeFile(userFile(home), JSON.stringify({ workspace: { sandbox, timeLimitMs } }), { mode: PRIVATE_FILE });
  // With no config file, the built-in server is the only one, and it keeps to the copy.
  const allowed = configFile === undefined ? ['*'] : settings.allowed;
  return new Host({
    home,
    folders: [copy],
    env,
    builtIn,
    configFile,
    disabledSources: DIALECTS.map(({ id }) => id),
    restrictingPolicies: userHost.rules.files,
    secrets,
    shell: unattendedShell(copy, allowed),
    recording: true,
    captureFile,
  });
}

/** A server that can't start must not pass for a model that can't use it. */
export async function startServers(host: Host, userHost: Host, signal: AbortSignal): Promise<void> {
  const names = host.servers
    .list()
    .filter(({ source, disabled }) => !disabled && (source.scope === 'built-in' || source.scope === 'explicit'))
    .map(({ name }) => name);
  if (names.length === 0) {
    const advice = 'Name a file of servers with --config, or leave POSTERN_WORKSPACE_TOOLS unset.';
    throw new PosternError('invalid_config', 'There is no server for the model to use.', advice);
  }
  await Promise.all(names.map((name) => host.servers.start(name, signal)));
  for (const { name } of userHost.servers.list().filter((server) => names.includes(server.name))) {
    for (const { tool, switchedOff } of userHost.tools.list(name)) {
      if (switchedOff) await host.tools.switchOff(name, tool.name, true);
    }
  }
}
