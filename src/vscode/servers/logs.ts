import * as vscode from 'vscode';
import { count, oneLine, revealHidden } from '../../base/text.ts';
import type { Host } from '../../host/host.ts';
import type { ServerState, ServerView } from '../../host/types.ts';

const SEVERE = new Set(['error', 'critical', 'alert', 'emergency']);
/** A channel's line costs several times what recording it does. The inspector has all of a flood. */
const LINES_PER_SECOND = 1000;

/** An output channel for each server that has had something to say: its stderr, its log messages and its states. */
export class ServerLogs implements vscode.Disposable {
  private readonly channels = new Map<string, vscode.LogOutputChannel>();
  private readonly states = new Map<string, ServerState>();
  /** How many lines each server has logged in its current second. */
  private readonly rates = new Map<string, { lines: number; timer: NodeJS.Timeout }>();
  private readonly listeners: vscode.Disposable;

  constructor(host: Host) {
    this.listeners = vscode.Disposable.from(
      host.servers.onLog(({ server, level, text }) => {
        if (!this.admits(server)) return;
        // Debug messages go in at `info` too, because the channel would drop them unseen.
        const method = SEVERE.has(level) ? 'error' : level === 'warning' ? 'warn' : 'info';
        this.channel(server)[method](`[${oneLine(level, 20)}] ${revealHidden(text).trimEnd()}`);
      }),
      host.servers.onDidChange((name) => {
        for (const server of name === undefined ? host.servers.list() : [host.servers.lookUp(name)]) {
          if (server) this.noteState(server);
        }
      }),
    );
  }

  show(server: string): void {
    this.channel(server).show();
  }

  dispose(): void {
    this.listeners.dispose();
    for (const { timer } of this.rates.values()) clearTimeout(timer);
    for (const channel of this.channels.values()) channel.dispose();
  }

  private admits(server: string): boolean {
    let rate = this.rates.get(server);
    if (!rate) this.rates.set(server, (rate = { lines: 0, timer: setTimeout(() => this.endSecond(server), 1000) }));
    return ++rate.lines <= LINES_PER_SECOND;
  }

  private endSecond(server: string): void {
    const left = (this.rates.get(server)?.lines ?? 0) - LINES_PER_SECOND;
    this.rates.delete(server);
    if (left > 0)
      this.channel(server).warn(`Left out ${count(left, 'line')} of a flood. See them with Postern: Show Inspector.`);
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
