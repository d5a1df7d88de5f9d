import { sandboxLines } from '../../base/sandbox.ts';
import { count } from '../../base/text.ts';
import type { Host } from '../../host/host.ts';
import { canBeSandboxed, sandboxLabel } from '../../host/sandboxing.ts';
import type { ServerView } from '../../host/types.ts';
import { WARNING } from '../colors.ts';
import { failureRows, placeOf, problemRow, type Row, Tooltip } from '../rows.ts';
import { attentionRows, catalogRows, group } from './catalogRows.ts';
import { awaitsTrust, isActive, isDebuggable, isUsable, serverLook, sourceName } from './status.ts';

export type ServerRow = Row & { server: string };

export function serverRow(host: Host, view: ServerView): ServerRow {
  const { text, icon, color } = serverLook(view);
  return {
    server: view.name,
    label: view.name,
    description: `${[text, sandboxLabel(view) ?? []].flat().join(' · ')} · ${sourceName(view.source)}`,
    icon,
    color,
    context: contextOf(view),
    tooltip: () => tooltipOf(view),
    children: async () => {
      const { name, catalog } = view;
      if (!catalog) return noticeRows(view);
      const tools = host.tools.list(name);
      return [...noticeRows(view), ...(await attentionRows(name, tools)), ...(await catalogRows(name, catalog, tools))];
    },
  };
}

function contextOf(view: ServerView): string {
  const words = {
    startable: isUsable(view) && (view.state === 'stopped' || view.state === 'failed'),
    stoppable: isActive(view),
    running: view.state === 'running',
    failed: view.state === 'failed' && view.trust === 'trusted' && view.problems.length === 0,
    debuggable: isDebuggable(view),
    invalid: view.problems.length > 0,
    disabled: view.disabled,
    inputs: view.inputs.length > 0,
    trusted: view.trust === 'trusted' && view.source.scope !== 'built-in',
    untrusted: awaitsTrust(view),
    confinable: view.chosenSandbox !== undefined || canBeSandboxed(view),
    http: view.launch?.transport === 'http' || view.launch?.transport === 'sse',
    signIn: view.failure?.code === 'sign_in_required',
  };
  const held = Object.entries(words).flatMap(([word, holds]) => (holds ? [word] : []));
  return ['server', ...held, `source:${view.source.host}`].join(' ');
}

function tooltipOf(view: ServerView): Tooltip {
  const { catalog, failure, pid } = view;
  const tooltip = new Tooltip().title(view.name, `${serverLook(view).text}${pid ? `, process ${pid}` : ''}`);
  if (failure) tooltip.text(failure.message).text(failure.suggestion);
  tooltip.code(view.commandLine);
  if (view.sandbox) tooltip.text(`Sandbox: ${sandboxLines(view.sandbox).join('\n')}`);
  if (catalog) {
    const { serverInfo: info, protocolVersion, tools, resources, prompts } = catalog;
    const identity = info ? `${info.title ?? info.name} ${info.version}, ` : '';
    const counts = [count(tools.length, 'tool'), count(resources.length, 'resource'), count(prompts.length, 'prompt')];
    const age = view.state === 'running' ? '' : ', as last seen';
    tooltip.text(`${identity}protocol ${protocolVersion}\n${counts.join(', ')}${age}`);
  }
  if (view.source.scope === 'built-in') return tooltip.text("Postern's own coding tools for this workspace");
  const places = [view.source, ...view.alsoIn].map((source) => `${placeOf(source)} (${source.label})`);
  return tooltip.text(`Defined in ${places.join('\nAlso in ')}`);
}

/** What is wrong, and what to do next. */
function noticeRows(view: ServerView): Row[] {
  const leftOut = group('Catalog Problems', 'warning', view.catalog?.problems ?? [], (label) => ({ label }));
  return [
    ...view.problems.map((problem) => problemRow(problem)),
    ...nextStepRows(view),
    ...view.warnings.map((warning) => problemRow(warning, 'warning')),
    ...(leftOut ? [{ ...leftOut, color: WARNING }] : []),
  ];
}

function nextStepRows(view: ServerView): Row[] {
  const { failure, state, catalog } = view;
  const target = { server: view.name };
  if (view.disabled) {
    return [{ label: 'Enable it', icon: 'check', command: ['postern.enableServer', target] }];
  }
  if (view.problems.length > 0) return [];
  if (view.trust === 'restricted') {
    return [{ label: 'Trust this workspace to use it…', icon: 'shield', command: ['workbench.trust.manage'] }];
  }
  if (awaitsTrust(view) && !failure) {
    const label = view.trust === 'changed' ? 'Review its new settings…' : 'Review and trust…';
    return [{ label, icon: 'shield', command: ['postern.startServer', target] }];
  }
  if (failure) return failureRows(failure, ['postern.showServerLog', target]);
  if (catalog) return [];
  if (state !== 'stopped') return [{ label: 'Waiting for the server…', command: ['postern.showServerLog', target] }];
  return [{ label: 'Start it to see what it offers', icon: 'play', command: ['postern.startServer', target] }];
}
