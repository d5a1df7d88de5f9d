import * as vscode from 'vscode';
import { oneLine, revealHidden } from '../../base/text.ts';
import type { Host } from '../../host/host.ts';
import type { ServerState, ServerView } from '../../host/types.ts';

const SEVERE = new Set(['error', 'critical', 'alert', 'emergency']);

/** An output channel for each server that has had something to say: its stderr, its log messages and its states. */
export class ServerLogs implements vscode.Disposable {
  private readonly channels = new Map<string, vscode.LogOutputChannel>();
  private readonly states = new Map<string, ServerState>();
  private readonly listeners: vscode.Disposable;

  constructor(host: Host) {
    this.listeners = vscode.Disposable.from(
      host.servers.onLog(({ server, level, text }) => {
        // Debug messages go in at `info` too, because the channel would drop them unseen.
        const method = SEVERE.has(level) ? 'error' : level === 'warning' ? 'warn' : 'info';
        this.channel(server)[method](`[${oneLine(level, 20)}] ${revealHidden(text).trimEnd()}`);
      }),
      host.servers.onDidChange(() => host.servers.list().forEach((server) => this.noteState(server))),
    );
  }

  show(server: string): void {
    this.channel(server).show();
  }

  dispose(): void {
    this.listeners.dispose();
    for (const channel of this.channels.values()) channel.dispose();
  }

  private channel(server: string): vscode.LogOutputChannel {
    let channel = this.channels.get(server);
    if (!channel) {
      channel = vscode.window.createOutputChannel(`Postern: ${oneLine(server, 80)}`, { log: true });
      this.channels.set(server, channel);
    }
    return channel;
  }

  private noteState(server: ServerView): void {
    const { name, state, failure } = server;
    if (state === (this.states.get(name) ?? 'stopped')) return;
    this.states.set(name, state);
    const channel = this.channel(name);
    if (failure) channel.error(revealHidden(`${failure.message} ${failure.suggestion}`));
    if (state === 'starting') channel.info(revealHidden(`Starting ${server.commandLine}`));
    if (state === 'stopped') channel.info('Stopped');
    if (state === 'running' && server.catalog) {
      channel.info(`Running, on protocol ${oneLine(server.catalog.protocolVersion)}`);
      for (const problem of server.catalog.problems) channel.warn(revealHidden(problem));
    }
  }
}
