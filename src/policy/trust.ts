import { join } from 'node:path';
import { sha256 } from '../base/digest.ts';
import type { Sandbox } from '../base/sandbox.ts';
import { StateFile } from '../base/stateFile.ts';
import type { ServerDefinition } from '../config/types.ts';

interface Trusted {
  file: string;
  server: string;
  /** A user's server can resolve to another launch in each workspace, so each keeps its own. */
  workspace: string;
  fingerprint: string;
  time: string;
  /** The user's own choice. It outlasts changes to the launch, and is the same in every entry for the server. */
  sandbox?: Sandbox;
}

/** Names a server in the state folder. It stays the same when the launch settings change. */
export function serverKey({ source, name }: ServerDefinition): string {
  // The built-in server runs other commands in each workspace.
  return sha256(`${source.scope === 'built-in' ? source.folder : source.file}\0${name}`).slice(0, 32);
}

/** The launch settings that the user has trusted. Only their digests are kept. */
export class TrustStore {
  private readonly file: StateFile<{ trusted: Trusted[] }>;
  private indexed: { of: Trusted[]; byName: Map<string, Trusted[]> } | undefined;

  constructor(home: string) {
    this.file = new StateFile(join(home, 'trust.json'), 1, { trusted: [] });
  }

  get path(): string {
    return this.file.path;
  }

  status(server: ServerDefinition, workspace: string): 'trusted' | 'untrusted' | 'changed' {
    if (needsNoTrust(server)) return 'trusted';
    const entries = this.entriesFor(server);
    if (entries.some(({ fingerprint }) => fingerprint === server.fingerprint)) return 'trusted';
    return entries.some((entry) => entry.workspace === scopeOf(server, workspace)) ? 'changed' : 'untrusted';
  }

  sandbox(server: ServerDefinition): Sandbox | undefined {
    return needsNoTrust(server) ? undefined : sandboxIn(this.entriesFor(server), server);
  }

  /** `choice` sets the user's sandbox, or with `null` removes it. Without one it stays as it is. */
  async trust(server: ServerDefinition, workspace: string, choice?: Sandbox | null): Promise<void> {
    if (needsNoTrust(server)) return;
    const entry: Trusted = {
      file: server.source.file,
      server: server.name,
      workspace: scopeOf(server, workspace),
      fingerprint: server.fingerprint,
      time: new Date().toISOString(),
    };
    await this.file.update(({ trusted }) => {
      const sandbox = choice === undefined ? sandboxIn(trusted, server) : (choice ?? undefined);
      const kept = trusted.filter((other) => !isFor(other, server) || other.workspace !== entry.workspace);
      return { trusted: [...kept, entry].map((other) => (isFor(other, server) ? { ...other, sandbox } : other)) };
    });
  }

  untrust(server: ServerDefinition): Promise<void> {
    return this.file.update(({ trusted }) => ({ trusted: trusted.filter((entry) => !isFor(entry, server)) }));
  }

  /** A list of servers asks about each, and the file has those of every workspace. */
  private entriesFor(server: ServerDefinition): Trusted[] {
    const { trusted } = this.file.read();
    if (this.indexed?.of !== trusted) {
      const byName = new Map<string, Trusted[]>();
      for (const entry of trusted) if (!byName.get(entry.server)?.push(entry)) byName.set(entry.server, [entry]);
      this.indexed = { of: trusted, byName };
    }
    return this.indexed.byName.get(server.name)?.filter((entry) => isFor(entry, server)) ?? [];
  }
}

function needsNoTrust({ source }: ServerDefinition): boolean {
  return source.scope === 'explicit' || source.scope === 'built-in';
}

function sandboxIn(trusted: Trusted[], server: ServerDefinition): Sandbox | undefined {
  return trusted.find((entry) => isFor(entry, server) && entry.sandbox)?.sandbox;
}

function isFor(entry: Trusted, { name, source }: ServerDefinition): boolean {
  return entry.server === name && entry.file === source.file;
}

function scopeOf({ source }: ServerDefinition, workspace: string): string {
  return source.scope === 'user' ? workspace : '';
}
