import { Client } from '@modelcontextprotocol/client';
import { parse } from 'jsonc-parser';
import { isObject, type JsonObject } from '../../base/json.ts';
import { oneLine } from '../../base/text.ts';
import { type Finding, finding } from './rules.ts';

/** The SDK has a schema for each of the two eras. These are the additions within the older one. */
const INTRODUCED = new Map([
  ['audio', '2025-03-26'],
  ['resource_link', '2025-06-18'],
  ['elicitation/create', '2025-06-18'],
  ['notifications/elicitation/complete', '2025-11-25'],
  ['notifications/tasks/status', '2025-11-25'],
]);

type Path = Array<string | number>;

interface Outcome {
  ok: boolean;
  message?: string;
}

interface Issue {
  code?: string;
  path?: Path;
  message?: string;
  /** For a union: the issues with each alternative. */
  errors?: Issue[][];
}

/** Checks messages against the schema of one revision. The SDK offers its schemas only to a subclass. */
export class RevisionSchema extends Client {
  /** `isAltered` tells a value that the capture changed, such as a masked one, which is not the sender's fault. */
  constructor(
    private readonly revision: string,
    private readonly isAltered: (value: unknown) => boolean,
  ) {
    super({ name: 'postern', version: '0' });
    this._negotiatedProtocolVersion = revision;
  }

  /** Methods that the revision does not define are left alone, since extensions add their own. */
  checkMessage(method: string, message: JsonObject): Finding | undefined {
    const codec = this._wireCodec();
    const outcome = guarded(() =>
      'id' in message ? codec.validateRequest(method, message) : codec.validateNotification(method, message),
    );
    return this.tooNew(method, `The method ${method}`) ?? this.explain(method, outcome, message, []);
  }

  checkResult(method: string, result: JsonObject): Finding | undefined {
    const codec = this._wireCodec();
    if (isObject(result.task) || (result.resultType ?? 'complete') !== 'complete') return undefined;
    if (codec.era !== '2025-11-25' && result.resultType === undefined) {
      return this.violation(method, 'result.resultType is missing');
    }
    // The SDK forgives this one.
    if (method === 'tools/call' && result.content === undefined)
      return this.violation(method, 'result.content is missing');
    const fault = this.explain(
      method,
      guarded(() => codec.validateResult(method, result)),
      result,
      ['result'],
    );
    if (fault || !Array.isArray(result.content)) return fault;
    for (const block of result.content) {
      const type = isObject(block) && typeof block.type === 'string' ? block.type : '';
      const early = this.tooNew(type, `Content of type "${type}"`);
      if (early) return early;
    }
    return undefined;
  }

  private tooNew(feature: string, subject: string): Finding | undefined {
    const since = INTRODUCED.get(feature);
    if (since === undefined || since <= this.revision) return undefined;
    return finding('schema-violation', `${subject} came in revision ${since}, but ${this.revision} was negotiated.`);
  }

  private explain(method: string, outcome: Outcome, value: unknown, root: Path): Finding | undefined {
    if (outcome.message === undefined) return undefined;
    // The issues come as JSON text that may be cut short, so it takes a forgiving parser.
    const issues: unknown = parse(outcome.message);
    if (!Array.isArray(issues)) return this.violation(method, outcome.message);
    const faults = (issues as Issue[])
      .flatMap((issue) => leaves(issue, []))
      .flatMap(({ path = [], code, message }) => {
        const found = path.reduce((parent, key) => (parent as JsonObject | undefined)?.[key], value);
        // The specification allows more keys in every result.
        if (message === undefined || code === 'unrecognized_keys' || this.isAltered(found)) return [];
        const place = [...root, ...path].map((key) => (typeof key === 'number' ? `[${key}]` : `.${key}`)).join('');
        return `${place.slice(1)}${found === undefined ? ' is missing' : `: ${message.replace(/^Invalid \w+: /, '')}`}`;
      });
    if (faults.length === 0) return undefined;
    return this.violation(method, faults.slice(0, 3).join('; ') + (faults.length > 3 ? '; and more' : ''));
  }

  private violation(method: string, fault: string): Finding {
    return finding('schema-violation', oneLine(`In ${method}, ${fault} (revision ${this.revision}).`, 400));
  }
}

/** Follows a union into the alternative that the sender seems to have meant. */
function leaves(issue: Issue, parent: Path): Issue[] {
  const path = [...parent, ...(issue.path ?? [])];
  if (!issue.errors?.length) return [{ ...issue, path }];
  const meant = issue.errors.filter((issues) => !issues.some((one) => one.path?.join() === 'type'));
  const [closest] = meant.sort((a, b) => a.length - b.length);
  if (closest) return closest.flatMap((one) => leaves(one, path));
  return [{ path: [...path, 'type'], message: 'not a type that the revision defines' }];
}

/** A value that is nested too deeply to check gets no verdict. */
function guarded(validate: () => Outcome): Outcome {
  try {
    return validate();
  } catch (error) {
    if (error instanceof RangeError) return { ok: true };
    throw error;
  }
}
