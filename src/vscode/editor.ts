import type { ExtensionContext } from 'vscode';
import type { Host } from '../host/host.ts';

/** What every editor feature is given. */
export interface Editor {
  context: ExtensionContext;
  host: Host;
}
