import { join } from 'node:path';
import { sha256 } from '../base/digest.ts';
import { StateFile } from '../base/stateFile.ts';
import type { ServerDefinition } from '../config/types.ts';

interface Trusted {
  file: string;
  server: string;
  /** A user's server can resolve to another launch in each workspace, so each keeps its own. */
  workspace: string;
  fingerprint: string;
  time: string;
}

/** Names a server in the state folder. It stays the same when the launch settings change. */
export function serverKey({ source, name }: ServerDefinition): string {
  // The built-in server runs other commands in each workspace.
  return sha256(`${source.scope === 'built-in' ? source.folder : source.file}\0${name}`).slice(0, 32);
}

/** The launch settings that the user has trusted. Only their digests are kept. */
export class TrustStore {
  private readonly file: StateFile<{ trusted: Trusted[] }>;

  constructor(home: string) {
    this.file = new StateFile(join(home, 'trust.json'), 1, { trusted: [] });
  }

  get path(): string {
    return this.file.path;
  }

  status(server: ServerDefinition, workspace: string): 'trusted' | 'untrusted' | 'changed' {
    if (needsNoTrust(server)) return 'trusted';
    const entries = this.file.read().trusted.filter((entry) => isFor(entry, server));
    if (entries.some(({ fingerprint }) => fingerprint === server.fingerprint)) return 'trusted';
    return entries.some((entry) => entry.workspace === scopeOf(server, workspace)) ? 'changed' : 'untrusted';
  }

  async trust(server: ServerDefinition, workspace: string): Promise<void> {
    if (needsNoTrust(server)) return;
    const entry: Trusted = {
      file: server.source.file,
      server: server.name,
      workspace: scopeOf(server, workspace),
      fingerprint: server.fingerprint,
      time: new Date().toISOString(),
    };
    await this.file.update(({ trusted }) => ({
      trusted: [...trusted.filter((other) => !isFor(other, server) || other.workspace !== entry.workspace), entry],
    }));
  }

  untrust(server: ServerDefinition): Promise<void> {
    return this.file.update(({ trusted }) => ({ trusted: trusted.filter((entry) => !isFor(entry, server)) }));
  }
}

function needsNoTrust({ source }: ServerDefinition): boolean {
  return source.scope === 'explicit' || source.scope === 'built-in';
}

function isFor(entry: Trusted, { name, source }: ServerDefinition): boolean {
  return entry.server === name && entry.file === source.file;
}

function scopeOf({ source }: ServerDefinition, workspace: string): string {
  return source.scope === 'user' ? workspace : '';
}
