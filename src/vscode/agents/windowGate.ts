import { setTimeout as nextTurn } from 'node:timers/promises';
import * as vscode from 'vscode';
import { PosternError } from '../../base/errors.ts';
import { Emitter } from '../../base/events.ts';
import { VERSION } from '../../base/version.ts';
import type { Gateway } from '../../gateway/gateway.ts';
import type { WindowDoor } from '../../gateway/relay/windowDoor.ts';
import { DEFAULT_LIMITS, LEAST_LIMITS, type AgentView, type GatewayLimits } from '../../gateway/types.ts';
import type { Editor } from '../editor.ts';
import { showFailure } from '../notify.ts';

/** This window's gateway. Its door opens just after activation, and the rest loads when the first agent comes. */
export class WindowGate {
  private readonly changed = new Emitter();
  readonly onDidChangeAgents = this.changed.event;
  private readonly door: Promise<WindowDoor>;
  private installed: Promise<void> | undefined;
  private gateway: Gateway | undefined;
  private limits: GatewayLimits | undefined;
  private closed = false;

  constructor(private readonly editor: Editor) {
    this.door = nextTurn().then(() => this.open());
    this.ready().catch(showFailure);
    const announce = (): void => {
      this.door.then((door) => door.announce(editor.host.options.folders)).catch(() => undefined);
    };
    editor.context.subscriptions.push(
      vscode.workspace.onDidChangeWorkspaceFolders(announce),
      vscode.window.onDidChangeWindowState(({ focused }) => focused && announce()),
      vscode.workspace.onDidChangeConfiguration((change) => {
        if (!change.affectsConfiguration('postern.gateway')) return;
        this.limits = undefined;
        this.gateway?.refresh();
      }),
    );
  }

  get agents(): AgentView[] {
    return this.gateway?.agents ?? [];
  }

  /** Resolves once the launcher exists and a relay that it starts will find this window. */
  ready(): Promise<void> {
    return (this.installed ??= this.install().catch((error: unknown) => {
      this.installed = undefined;
      throw error;
    }));
  }

  async close(): Promise<void> {
    this.closed = true;
    await (await this.door.catch(() => undefined))?.close();
    await this.gateway?.close();
  }

  private async install(): Promise<void> {
    const { context, host } = this.editor;
    await this.door;
    const { installLauncher } = await import('../../gateway/launcher/install.ts');
    const release = { dist: context.asAbsolutePath('dist'), version: VERSION, runtime: process.execPath };
    await installLauncher(host.options.home, release);
  }

  private async open(): Promise<WindowDoor> {
    const { host } = this.editor;
    const { openWindowDoor } = await import('../../gateway/relay/windowDoor.ts');
    const door = await openWindowDoor(host.options.home, async (agent) => {
      const { Gateway } = await import('../../gateway/gateway.ts');
      if (this.closed) return;
      if (!this.gateway) {
        this.gateway = new Gateway(host, () => (this.limits ??= readLimits()));
        this.gateway.onDidChangeAgents(() => this.changed.fire());
        this.gateway.onDidWithhold((fault) => showFailure(PosternError.of(fault)));
      }
      await this.gateway.serve(agent);
    });
    await door.announce(host.options.folders);
    return door;
  }
}

/** The editor warns of a bad value in a settings file, but hands it over all the same. */
export function readLimits(): GatewayLimits {
  const settings = vscode.workspace.getConfiguration('postern.gateway');
  const read = (key: keyof GatewayLimits): number => {
    const value = settings.get(key);
    return typeof value === 'number' ? Math.max(value, LEAST_LIMITS[key]) : DEFAULT_LIMITS[key];
  };
  return { maxTools: read('maxTools'), resultTokens: read('resultTokens') };
}
