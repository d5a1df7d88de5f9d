import { setTimeout as sleep } from 'node:timers/promises';
import { ProtobufLogsSerializer, ProtobufTraceSerializer } from '@opentelemetry/otlp-transformer';
import { messageOf } from '../../base/errors.ts';
import { oneLine } from '../../base/text.ts';
import { exportFailure, type EndedCall, type ExportParts, type Fetch } from './export.ts';
import { OtlpSettingsFile, signalUrl, type OtlpSettings } from './settings.ts';
import { logOf, spanOf } from './signals.ts';

const PATIENCE_MS = 10_000;
const FIRST_PAUSE_MS = 1000;
/** The statuses after which OTLP lets a client send again. */
const PASSING_STATUSES = [429, 502, 503, 504];

interface Miss {
  cause: string;
  /** The least pause before another try. Absent where another would be no use. */
  waitMs?: number;
}

/**
 * The user's collector, over OTLP/HTTP with protobuf. OpenTelemetry's own exporters would ignore the user's proxy, and
 * add the headers in `OTEL_EXPORTER_OTLP_HEADERS`, which are the keys to some other collector.
 */
export class Collector {
  private readonly settings: OtlpSettingsFile;

  constructor(
    private readonly parts: ExportParts,
    private readonly fetch: Fetch,
    private readonly closing: AbortSignal,
  ) {
    this.settings = new OtlpSettingsFile(parts.home);
  }

  async send(calls: EndedCall[]): Promise<void> {
    const settings = this.settings.read();
    if (settings.endpoint === undefined) return;
    const peers = new Map(
      [...new Set(calls.map(({ record }) => record.server))].map((name) => [name, this.parts.peerOf(name)]),
    );
    const spans = calls.map((call) => spanOf(call, peers.get(call.record.server), settings.arguments));
    const logs = settings.logs && calls.map((call) => logOf(call, settings.arguments));
    const [spansFailed, logsFailed] = await Promise.all([
      this.deliver('traces', ProtobufTraceSerializer.serializeRequest(spans)!, settings),
      logs && this.deliver('logs', ProtobufLogsSerializer.serializeRequest(logs)!, settings),
    ]);
    if (spansFailed) throw exportFailure(spansFailed);
    if (logsFailed) {
      throw exportFailure(logsFailed, 'If it takes only traces, set it again with: postern otlp URL --no-logs');
    }
  }

  /** Resolves to why it failed. A process that is exiting makes one last try, without a pause. */
  private async deliver(
    name: 'traces' | 'logs',
    body: Uint8Array,
    settings: OtlpSettings,
  ): Promise<string | undefined> {
    const url = signalUrl(settings.endpoint!, name);
    const headers = new Headers(settings.headers);
    headers.set('content-type', 'application/x-protobuf');
    const signal = AbortSignal.timeout(PATIENCE_MS);
    const endsAt = performance.now() + PATIENCE_MS;
    for (let backoffMs = FIRST_PAUSE_MS; ; backoffMs *= 2) {
      // A redirect would take the headers, which may hold a key, to wherever it leads.
      const miss = await this.post(url, { method: 'POST', headers, body, signal, redirect: 'manual' });
      if (!miss) return undefined;
      const pauseMs = Math.max(backoffMs, miss.waitMs ?? Infinity);
      if (this.closing.aborted || performance.now() + pauseMs > endsAt) {
        return this.parts.redactor.mask(`Can't export ${name} to ${url}: ${oneLine(miss.cause)}.`);
      }
      await sleep(pauseMs, undefined, { signal: this.closing }).catch(() => undefined);
    }
  }

  private async post(url: string, request: RequestInit): Promise<Miss | undefined> {
    try {
      const { ok, status, statusText, headers, body } = await this.fetch(url, request);
      await body?.cancel();
      if (ok) return undefined;
      const waitMs = PASSING_STATUSES.includes(status) ? Number(headers.get('retry-after')) * 1000 || 0 : undefined;
      return { cause: `${status} ${statusText}`, waitMs };
    } catch (error) {
      const cause = (error as Error).cause ?? error;
      return { cause: messageOf(cause instanceof AggregateError ? cause.errors[0] : cause), waitMs: 0 };
    }
  }
}
