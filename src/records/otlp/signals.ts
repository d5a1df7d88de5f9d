import { SpanKind, SpanStatusCode, TraceFlags, type Attributes, type SpanContext } from '@opentelemetry/api';
import { millisToHrTime } from '@opentelemetry/core';
import type { ProtobufLogsSerializer, ProtobufTraceSerializer } from '@opentelemetry/otlp-transformer';
import { resourceFromAttributes } from '@opentelemetry/resources';
import { VERSION } from '../../base/version.ts';
import { spanIdOf } from '../../base/wire.ts';
import type { EndedCall, Peer } from './export.ts';

type Span = Parameters<typeof ProtobufTraceSerializer.serializeRequest>[0][number];
type Log = Parameters<typeof ProtobufLogsSerializer.serializeRequest>[0][number];

const SEVERITY = { INFO: 9, WARN: 13 };
const ORIGIN = {
  resource: resourceFromAttributes({ 'service.name': 'postern', 'service.version': VERSION }),
  instrumentationScope: { name: 'postern', version: VERSION },
  droppedAttributesCount: 0,
};

/** A call as the `mcp.client` span of OpenTelemetry's conventions. It is made from the audit's record, which is masked. */
export function spanOf(call: EndedCall, peer: Peer | undefined, withArguments: boolean): Span {
  const { record } = call;
  const attributes = { ...attributesOf(call, withArguments), ...(peer && peerAttributes(peer)) };
  const [start, end] = timesOf(call);
  const context = contextOf(call);
  return {
    ...ORIGIN,
    // A name that was never resolved is whatever the caller typed, and span names are to be few.
    name: /^unknown_(tool|server)$/.test(call.outcome.errorCode ?? '') ? 'tools/call' : `tools/call ${record.tool}`,
    kind: SpanKind.CLIENT,
    spanContext: () => context,
    parentSpanContext: record.parentSpanId ? { ...context, spanId: record.parentSpanId, isRemote: true } : undefined,
    startTime: millisToHrTime(start),
    endTime: millisToHrTime(end),
    duration: millisToHrTime(end - start),
    ended: true,
    status: { code: errorTypeOf(call) ? SpanStatusCode.ERROR : SpanStatusCode.UNSET },
    attributes,
    events: [],
    links: [],
    droppedEventsCount: 0,
    droppedLinksCount: 0,
  };
}

/** A call's line in the audit, as an event. */
export function logOf(call: EndedCall, withArguments: boolean): Log {
  const { caller, server, tool } = call.record;
  const severityText = errorTypeOf(call) ? 'WARN' : 'INFO';
  return {
    ...ORIGIN,
    eventName: 'postern.audit',
    hrTime: millisToHrTime(timesOf(call)[1]),
    hrTimeObserved: millisToHrTime(Date.now()),
    spanContext: contextOf(call),
    severityText,
    severityNumber: SEVERITY[severityText],
    body: `${caller} called ${server} ${tool}: ${call.outcome.outcome}`,
    attributes: attributesOf(call, withArguments),
  };
}

function attributesOf(call: EndedCall, withArguments: boolean): Attributes {
  const { record, outcome } = call;
  return present({
    'mcp.method.name': 'tools/call',
    'gen_ai.operation.name': 'execute_tool',
    'gen_ai.tool.name': record.tool,
    'error.type': errorTypeOf(call),
    'jsonrpc.request.id': outcome.requestId?.toString(),
    'rpc.status_code': outcome.rpcCode?.toString(),
    'postern.call.id': record.id,
    'postern.call.parent_id': record.parentId,
    'postern.server': record.server,
    'postern.caller': record.caller,
    'postern.source': record.source,
    'postern.chain': record.chain,
    'postern.decision': record.decision,
    'postern.decided_by': record.decidedBy,
    'postern.approval_ms': record.approvalMs,
    'postern.outcome': outcome.outcome,
    'postern.stage': outcome.stage,
    'postern.stalled': outcome.stalled,
    'postern.result_bytes': outcome.resultBytes,
    'postern.files_changed': outcome.effect && outcome.effect.changed.length + (outcome.effect.unlisted ?? 0),
    // The reasons name paths and hosts from the arguments, so they go only where the arguments do.
    ...(withArguments && {
      'gen_ai.tool.call.arguments': JSON.stringify(record.args),
      'postern.data': record.data && JSON.stringify(record.data),
      'postern.reason': record.reason,
      'postern.why': record.why,
    }),
  });
}

function peerAttributes({ transport, url = '', protocolVersion }: Peer): Attributes {
  const address = URL.canParse(url) ? new URL(url) : undefined;
  const overTcp = transport !== 'stdio' && address?.protocol !== 'unix:';
  const port = Number(address?.port) || { 'http:': 80, 'https:': 443 }[address?.protocol ?? ''];
  return present({
    'mcp.protocol.version': protocolVersion,
    'network.transport': transport && (overTcp ? 'tcp' : transport === 'stdio' ? 'pipe' : 'unix'),
    'network.protocol.name': transport === 'http' || transport === 'sse' ? 'http' : undefined,
    ...(overTcp && { 'server.address': address?.hostname.replace(/^\[|\]$/g, ''), 'server.port': port }),
  });
}

function errorTypeOf({ outcome: { outcome, errorCode, rpcCode } }: EndedCall): string | undefined {
  return outcome === 'error' ? 'tool_error' : (rpcCode?.toString() ?? errorCode);
}

function contextOf({ record: { id, traceId } }: EndedCall): SpanContext {
  return { traceId, spanId: spanIdOf(id), traceFlags: TraceFlags.SAMPLED };
}

/** The end is the start and a monotonic duration, so a change of the clock can't stretch a span. */
function timesOf({ record, outcome }: EndedCall): [number, number] {
  const start = Date.parse(record.time);
  return [start, start + (record.approvalMs ?? 0) + outcome.durationMs];
}

function present(attributes: Attributes): Attributes {
  return Object.fromEntries(Object.entries(attributes).filter(([, value]) => value !== undefined));
}
