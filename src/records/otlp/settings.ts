import { validateHeaderName, validateHeaderValue } from 'node:http';
import { join } from 'node:path';
import { PosternError } from '../../base/errors.ts';
import { isObject } from '../../base/json.ts';
import { StateFile } from '../../base/stateFile.ts';
import { OTLP_FILE } from './export.ts';

export interface OtlpSettings {
  /** The collector's base URL. Without one, nothing is exported. */
  endpoint?: string;
  headers: Record<string, string>;
  /** Whether audit events go out as logs, beside the spans. */
  logs: boolean;
  /** Whether arguments go out, with the texts that may quote them. */
  arguments: boolean;
}

const DEFAULTS: OtlpSettings = { headers: {}, logs: true, arguments: false };
const HOW = 'Set it with: postern otlp http://localhost:4318';

/** Kept in the state folder alone. A workspace can set an editor's settings and a gateway's environment. */
export class OtlpSettingsFile {
  private readonly file: StateFile<OtlpSettings>;

  constructor(home: string) {
    this.file = new StateFile(join(home, OTLP_FILE), 1, DEFAULTS);
  }

  read(): OtlpSettings {
    const settings = this.file.read();
    const problem = problemIn(settings);
    if (problem) throw new PosternError('invalid_config', `${this.file.path}: ${problem}`, HOW);
    return settings;
  }

  /** Replaces all of them, so that one collector's headers never go to the next. */
  async write(given: Partial<OtlpSettings>): Promise<void> {
    const settings = { ...DEFAULTS, ...given };
    const problem = problemIn(settings);
    if (problem) throw new PosternError('usage', problem, HOW);
    await this.file.update(() => settings);
  }
}

export function problemInEndpoint(endpoint: unknown): string | undefined {
  const url = typeof endpoint === 'string' && URL.canParse(endpoint) ? new URL(endpoint) : undefined;
  if (!url || !/^https?:$/.test(url.protocol))
    return 'The endpoint must be a URL that starts with http:// or https://.';
  const extra = url.username || url.password || url.search || url.hash;
  return extra ? 'The endpoint must have no password, query or fragment. Give a key in a header.' : undefined;
}

/** People paste the URL for traces as often as the base. */
export function signalUrl(endpoint: string, signal: 'traces' | 'logs'): string {
  return `${new URL(endpoint).href.replace(/(\/v1\/(traces|logs))?\/*$/, '')}/v1/${signal}`;
}

function problemIn(settings: OtlpSettings): string | undefined {
  const { endpoint, headers, logs, arguments: withArguments, ...rest } = settings;
  const [unknown] = Object.keys(rest);
  if (unknown !== undefined) return `${JSON.stringify(unknown)} is not a setting.`;
  if (typeof logs !== 'boolean' || typeof withArguments !== 'boolean') {
    return '"logs" and "arguments" must be true or false.';
  }
  if (!isObject(headers)) return '"headers" must be an object.';
  try {
    for (const [name, value] of Object.entries(headers)) {
      validateHeaderName(name);
      validateHeaderValue(name, value.trim());
    }
  } catch {
    return 'Each header must be a name without spaces and one line of text.';
  }
  return endpoint === undefined ? undefined : problemInEndpoint(endpoint);
}
