import type { Command } from './command.ts';

export interface CommandEntry {
  usage: string;
  summary: string;
  load(): Promise<{ command: Command }>;
}

/** Each command's code is loaded only when it runs. */
export const COMMANDS: Record<string, CommandEntry> = {
  servers: {
    usage: '',
    summary: 'Show the configured servers. Starts nothing',
    load: () => import('./commands/servers.ts'),
  },
  add: {
    usage: '[SNIPPET | @FILE | -- COMMAND...] [--name NAME]',
    summary: 'Add a server from JSON, a command line or a URL',
    load: () => import('./commands/add.ts'),
  },
  remove: {
    usage: 'SERVER',
    summary: 'Remove a server from its config file',
    load: () => import('./commands/remove.ts'),
  },
  trust: {
    usage: 'SERVER [--sandbox] [--yes]',
    summary: 'Trust its launch settings, and accept its changed tools',
    load: () => import('./commands/trust.ts'),
  },
  login: { usage: 'SERVER', summary: 'Sign in to an HTTP server', load: () => import('./commands/login.ts') },
  logout: { usage: 'SERVER', summary: 'Forget its tokens', load: () => import('./commands/logout.ts') },
  list: { usage: '[SERVER]', summary: 'List tools, resources and prompts', load: () => import('./commands/list.ts') },
  call: {
    usage: 'SERVER TOOL [--args JSON] [--yes]',
    summary: 'Call a tool through the gate',
    load: () => import('./commands/call.ts'),
  },
  read: { usage: 'SERVER URI', summary: 'Read a resource', load: () => import('./commands/read.ts') },
  prompt: { usage: 'SERVER NAME [--args JSON]', summary: 'Get a prompt', load: () => import('./commands/prompt.ts') },
  agent: {
    usage: 'TASK --model-url URL --model NAME [--yes]',
    summary: 'Run the built-in agent, through the gate',
    load: () => import('./commands/agent.ts'),
  },
  gateway: {
    usage: '[--as CALLER] [--headless] [--http PORT]',
    summary: 'Offer every server as one MCP server, on stdio or HTTP',
    load: () => import('./commands/gateway.ts'),
  },
  token: {
    usage: 'add CALLER | list | revoke CALLER_OR_ID',
    summary: 'Decide who may use the HTTP gateway',
    load: () => import('./commands/token.ts'),
  },
  workspace: {
    usage: '[FOLDER...] [--checks JSON]',
    summary: 'Offer the built-in coding tools to another host, on stdio',
    load: () => import('./commands/workspace.ts'),
  },
  status: {
    usage: '',
    summary: 'Show the calls that are under way, and their stages',
    load: () => import('./commands/status.ts'),
  },
  otlp: {
    usage: '[URL | off]',
    summary: 'Export spans and audit events to a collector',
    load: () => import('./commands/otlp.ts'),
  },
  audit: {
    usage: '[verify] [--trace ID]',
    summary: 'Show every call, or check the hash chain',
    load: () => import('./commands/audit.ts'),
  },
  undo: {
    usage: '[CALL_ID] [--force]',
    summary: 'Restore the files that a call changed',
    load: () => import('./commands/undo.ts'),
  },
  plans: {
    usage: '[ID | last] [--undo [--force]]',
    summary: "List agents' plans, show what one did, or undo all of it",
    load: () => import('./commands/plans.ts'),
  },
  outbox: {
    usage: '[--all | show ID | send | cancel ID | settle ID HOW]',
    summary: 'See, send, cancel and settle queued calls',
    load: () => import('./commands/outbox.ts'),
  },
  frames: {
    usage: 'FILE [--filter QUERY]',
    summary: 'Show the frames of a capture',
    load: () => import('./commands/frames.ts'),
  },
  doctor: {
    usage: 'SERVER [--call TOOL [--args JSON] [--yes]]',
    summary: 'Check a server against the specification',
    load: () => import('./commands/doctor.ts'),
  },
  snapshot: {
    usage: 'SERVER',
    summary: 'Print its catalog, to compare with later',
    load: () => import('./commands/snapshot.ts'),
  },
  diff: {
    usage: 'SERVER FILE',
    summary: 'Show what changed since a snapshot, and what breaks',
    load: () => import('./commands/diff.ts'),
  },
  test: {
    usage: '[PATH...] [--name TEXT] [--junit FILE] [--yes]',
    summary: 'Run saved calls and check their results',
    load: () => import('./commands/test.ts'),
  },
  eval: {
    usage: '[FILE] --model-url URL --model NAME',
    summary: 'Score a model on tasks, each in a scratch copy',
    load: () => import('./commands/eval.ts'),
  },
};
