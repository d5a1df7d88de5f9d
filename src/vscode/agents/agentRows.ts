import { count } from '../../base/text.ts';
import type { AgentView } from '../../gateway/types.ts';
import { dateAndTime, Tooltip, type Row } from '../rows.ts';

export interface AgentRow extends Row {
  caller: string;
}

export function agentRows(agents: AgentView[]): AgentRow[] {
  return agents.map(({ caller, client, protocolVersion, since, calls }) => ({
    caller,
    label: caller,
    description: count(calls, 'call'),
    icon: 'hubot',
    context: 'agent',
    command: ['postern.showAgentCalls', { caller }],
    tooltip: () =>
      new Tooltip()
        .title(caller, protocolVersion && `MCP ${protocolVersion}`)
        .text(client && `Calls itself ${client}.`)
        .text(`Connected since ${dateAndTime(since)}.`),
  }));
}
