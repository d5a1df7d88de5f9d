import { delimiter, isAbsolute, join } from 'node:path';
import { PosternError } from '../base/errors.ts';
import type { ProcessLaunch } from '../base/launch.ts';
import { findCommand } from '../base/process/command.ts';
import { baseEnvironment } from '../base/process/environment.ts';
import { isFolder, isWithin, realPath } from '../base/realPath.ts';
import type { Sandbox } from '../base/sandbox.ts';
import { isSecretFile } from '../base/secretFiles.ts';
import { DIALECTS } from '../config/dialects.ts';
import { findPlaces } from '../config/places.ts';
import { isInControlPlace } from './controlFiles.ts';
import { ownFolder } from './mounts.ts';
import { findPrograms, platformObstacle, unavailable } from './programs.ts';
import { type Order, ORDER_VARIABLE, type Surroundings } from './types.ts';

/**
 * The launch of a wrapper that runs the same command in a sandbox. The command's own environment travels as data,
 * since a `NODE_OPTIONS`, `LD_PRELOAD` or `PATH` in it must not act on anything that runs outside.
 */
export async function confine<T extends ProcessLaunch>(launch: T, sandbox: Sandbox, around: Surroundings): Promise<T> {
  const obstacle = platformObstacle();
  if (obstacle) throw obstacle;
  const { env: ours, key } = around;
  const places = findPlaces(around);
  const [home, dist, userHome] = [realPath(around.home), realPath(around.dist), realPath(places.user)];
  const folders = around.folders.map((folder) => realPath(folder));
  if (userHome === '/' || !isFolder(userHome)) {
    throw unavailable(`${userHome} can't serve as the home folder.`, 'Set HOME to a folder of your own.');
  }
  checkFolders(sandbox, home, userHome);

  const path = (ours.PATH ?? '').split(delimiter).filter((folder) => isAbsolute(folder));
  // What a confined program or a repository can plant must not be taken for bubblewrap.
  const plantable = [...sandbox.write, ...folders.filter((folder) => folder !== '/')];
  const safe = path.filter((folder) => !plantable.some((other) => isWithin(realPath(folder), other)));
  const programs = await findPrograms(safe, dist, sandbox.domains.length > 0);

  const own = ownFolder(userHome);
  const scratch = { TMPDIR: `${own}/tmp`, XDG_CACHE_HOME: `${own}/cache`, npm_config_cache: `${own}/cache/npm` };
  const { cwd } = launch;
  const { file, env } = await findCommand(
    launch.command,
    baseEnvironment(ours, { ...scratch, ...launch.env }),
    cwd,
    ours,
  );
  const order: Order = {
    sandbox,
    programs,
    home,
    dist,
    userHome,
    folders,
    key,
    path: path.flatMap((folder) => [folder, realPath(folder)]),
    cwd,
    env,
    configFiles: [...around.configFiles, ...DIALECTS.flatMap((dialect) => dialect.userFiles(places))],
    privateFolders: [places.appData, ours.XDG_RUNTIME_DIR ?? []].flat().map((folder) => realPath(folder)),
  };
  return {
    ...launch,
    command: process.execPath,
    args: [join(dist, 'sandbox.js'), file, ...launch.args],
    env: { ELECTRON_RUN_AS_NODE: '1', [ORDER_VARIABLE]: JSON.stringify(order) },
  };
}

/** Refuses a named folder that would undo the sandbox. */
function checkFolders({ write, read }: Sandbox, home: string, userHome: string): void {
  const fault = (folder: string): string | undefined => {
    if (realPath(folder) !== folder) return `it has become a link to ${realPath(folder)}`;
    if (isWithin(userHome, folder)) return 'it holds the whole home folder';
    if (isWithin(folder, home)) return "it is in Postern's state folder";
    if (isSecretFile(folder)) return 'it holds secrets';
    if (/^\/(dev|proc|sys)(\/|$)/.test(folder)) return 'it belongs to the kernel';
    if (write.includes(folder) && isInControlPlace(folder)) return 'it holds MCP configs, policy or Git hooks';
    return isFolder(folder) ? undefined : 'there is no such folder';
  };
  for (const folder of [...write, ...read]) {
    const why = fault(folder);
    if (!why) continue;
    const message = `The sandbox can't open ${folder}: ${why}.`;
    throw new PosternError('invalid_config', message, 'Name a folder that exists and holds only what it needs.');
  }
}
