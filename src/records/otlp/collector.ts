import { Agent as HttpAgent } from 'node:http';
import { Agent as HttpsAgent } from 'node:https';
import { createOtlpHttpExportDelegate } from '@opentelemetry/otlp-exporter-base/node-http';
import {
  LogsExporterMetricsHelper,
  ProtobufLogsSerializer,
  ProtobufTraceSerializer,
  TraceExporterMetricsHelper,
  type IExporterMetricsHelper,
  type ISerializer,
} from '@opentelemetry/otlp-transformer';
import { oneLine } from '../../base/text.ts';
import { exportFailure, type EndedCall, type ExportParts } from './export.ts';
import { OtlpSettingsFile, signalUrl, type OtlpSettings } from './settings.ts';
import { logOf, spanOf } from './signals.ts';

const PATIENCE_MS = 10_000;

interface Signal<T> {
  name: 'traces' | 'logs';
  serializer: ISerializer<T, unknown>;
  counter: IExporterMetricsHelper<T>;
}

/**
 * The user's collector, over OTLP/HTTP with protobuf. It is built from the parts of OpenTelemetry's exporters, because
 * the whole ones add the headers in `OTEL_EXPORTER_OTLP_HEADERS`, which are the keys to some other collector.
 */
export class Collector {
  private readonly settings: OtlpSettingsFile;
  private readonly agents = { http: new HttpAgent({ keepAlive: true }), https: new HttpsAgent({ keepAlive: true }) };

  constructor(private readonly parts: ExportParts) {
    this.settings = new OtlpSettingsFile(parts.home);
  }

  async send(calls: EndedCall[], atExit: boolean): Promise<void> {
    const settings = this.settings.read();
    if (settings.endpoint === undefined) return;
    const traces = {
      name: 'traces',
      serializer: ProtobufTraceSerializer,
      counter: TraceExporterMetricsHelper,
    } as const;
    const logs = { name: 'logs', serializer: ProtobufLogsSerializer, counter: LogsExporterMetricsHelper } as const;
    const peers = new Map(
      [...new Set(calls.map(({ record }) => record.server))].map((name) => [name, this.parts.peerOf(name)]),
    );
    const spans = calls.map((call) => spanOf(call, peers.get(call.record.server), settings.arguments));
    const [spansFailed, logsFailed] = await Promise.all([
      this.post(traces, spans, settings, atExit),
      settings.logs &&
        this.post(
          logs,
          calls.map((call) => logOf(call, settings.arguments)),
          settings,
          atExit,
        ),
    ]);
    if (spansFailed) throw exportFailure(spansFailed);
    if (logsFailed) {
      throw exportFailure(logsFailed, 'If it takes only traces, set it again with: postern otlp URL --no-logs');
    }
  }

  /** Resolves to why it failed. */
  private post<T>(
    { name, serializer, counter }: Signal<T>,
    items: T,
    { endpoint, headers }: OtlpSettings,
    atExit: boolean,
  ): Promise<string | undefined> {
    const url = signalUrl(endpoint!, name);
    const secure = url.startsWith('https:');
    return new Promise((resolve) => {
      const settle = (error?: Error & { code?: string | number }): void => {
        if (!error) return resolve(undefined);
        const { code = '', message } = error;
        const cause = message.includes(String(code)) ? message : `${code} ${message}`;
        resolve(this.parts.redactor.mask(`Can't export ${name} to ${url}: ${oneLine(cause)}.`));
      };
      const options = {
        url,
        timeoutMillis: PATIENCE_MS,
        headers: async (): Promise<Record<string, string>> => ({
          ...headers,
          'Content-Type': 'application/x-protobuf',
        }),
        agentFactory: (): HttpAgent => (atExit ? tellingAgent(secure, settle) : this.agents[secure ? 'https' : 'http']),
        compression: 'none' as const,
        concurrencyLimit: 1,
      };
      const exporter = createOtlpHttpExportDelegate(
        options,
        serializer,
        `otlp_http_${name}_exporter`,
        counter,
        undefined,
      );
      exporter.export(items, ({ error }) => settle(error));
    });
  }
}

/** The library pauses and tries again when a connection fails. A process that is exiting wants to know at once. */
function tellingAgent(secure: boolean, onError: (error: Error) => void): HttpAgent {
  const agent = secure ? new HttpsAgent() : new HttpAgent();
  const connect = agent.createConnection.bind(agent);
  agent.createConnection = (...options) => connect(...options)?.once('error', onError);
  return agent;
}
