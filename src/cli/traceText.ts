import { count, formatDuration, oneLine } from '../base/text.ts';
import { isLive, type CallNode, type ShownCall, type TraceTree } from '../records/audit/tree.ts';
import { describeStage } from '../records/live.ts';
import { callText } from './callText.ts';

export function traceText({ traceId, roots, calls }: TraceTree<ShownCall>): string {
  return [`Trace ${oneLine(traceId)}, ${count(calls.length, 'call')}`, ...branches(roots, '')].join('\n');
}

function branches(nodes: Array<CallNode<ShownCall>>, indent: string): string[] {
  return nodes.flatMap(({ call, children }, index) => {
    const [twig, below] = index === nodes.length - 1 ? ['└─ ', '   '] : ['├─ ', '│  '];
    return [indent + twig + lineOf(call), ...branches(children, indent + below)];
  });
}

function lineOf(call: ShownCall): string {
  const { id, caller, chain = [caller], server, tool } = call;
  const state = isLive(call)
    ? [describeStage(call)]
    : [call.outcome, call.errorCode, call.stalled && 'stalled', formatDuration(Number(call.durationMs))];
  return `${oneLine(id.slice(0, 8))}  ${callText(chain, server, tool)}  ${oneLine(state.filter(Boolean).join(', '))}`;
}
