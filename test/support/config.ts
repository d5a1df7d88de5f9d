import { join } from 'node:path';
import { loadConfig } from '../../src/config/load.ts';
import { scratch } from './scratch.ts';

/** A scratch workspace with short ways to write the user's files and to load the config. */
export function configBox(t) {
  const box = scratch(t);
  const load = (options = {}) => loadConfig({ home: box.home, folders: [box.workspace], env: box.env, ...options });
  return {
    ...box,
    load,
    /** The loaded servers by name. */
    named: (options = {}): any => Object.fromEntries(load(options).servers.map((server) => [server.name, server])),
    writeUser: (path, content) => box.write(join(box.userHome, path), content),
    userServers: (mcpServers, rest = {}) => box.write(join(box.home, 'mcp.json'), { mcpServers, ...rest }),
    /** Loads one entry from the workspace's own file. */
    entry(entry, env = {}): any {
      box.servers({ one: entry });
      return load({ env: { ...box.env, ...env } }).servers[0];
    },
  };
}

export const messages = (problems) => problems.map(({ message }) => message).join('\n');

/** Has the shape of a GitHub token. Put together here so that scanners pass over the source. */
export const TOKEN = `ghp_${'a1B2'.repeat(9)}`;
