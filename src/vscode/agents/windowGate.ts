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

const FIRST_RETRY_MS = 5000;
const LONGEST_RETRY_MS = 5 * 60_000;

/** This window's gateway. Its door opens just after activation, and the rest loads when the first agent comes. */
export class WindowGate {
  private readonly changed = new Emitter();
  readonly onDidChangeAgents = this.changed.event;
  private door: Promise<WindowDoor> | undefined;
  private retry: NodeJS.Timeout | undefined;
  private installed: Promise<void> | undefined;
  private gateway: Gateway | undefined;
  private limits: GatewayLimits | undefined;
  private closed = false;

  constructor(private readonly editor: Editor) {
    this.ready().catch((error: unknown) => {
      const { code, message, suggestion } = PosternError.from(error);
      showFailure(new PosternError(code, `Agents may not reach this window. ${message}`, suggestion));
      this.retryAfter(FIRST_RETRY_MS);
    });
    const announce = (): void => {
      this.door?.then((door) => door.announce(editor.host.options.folders)).catch(() => undefined);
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
    clearTimeout(this.retry);
    await (await this.door?.catch(() => undefined))?.close();
    await this.gateway?.close();
  }

  /** A disk that was full when the window opened may have room later. */
  private retryAfter(ms: number): void {
    if (this.closed) return;
    const again = (): void => this.retryAfter(Math.min(ms * 2, LONGEST_RETRY_MS));
    this.retry = setTimeout(() => void this.ready().catch(again), ms);
  }

  private async install(): Promise<void> {
    const { context, host } = this.editor;
    const door = await (this.door ??= nextTurn().then(() => this.open())).catch((error: unknown) => {
      this.door = undefined;
      throw error;
    });
    await door.announce(host.options.folders);
    const { installLauncher } = await import('../../gateway/launcher/install.ts');
    const release = { dist: context.asAbsolutePath('dist'), version: VERSION, runtime: process.execPath };
    await installLauncher(host.options.home, release);
  }

  private async open(): Promise<WindowDoor> {
    const { host } = this.editor;
    const { openWindowDoor } = await import('../../gateway/relay/windowDoor.ts');
    return openWindowDoor(host.options.home, async (agent) => {
      const { Gateway } = await import('../../gateway/gateway.ts');
      if (this.closed) return;
      if (!this.gateway) {
        this.gateway = new Gateway(host, () => (this.limits ??= readLimits()));
        this.gateway.onDidChangeAgents(() => this.changed.fire());
        this.gateway.onDidWithhold((fault) => showFailure(PosternError.of(fault)));
      }
      await this.gateway.serve(agent);
    });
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
