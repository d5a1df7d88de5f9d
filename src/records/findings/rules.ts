export type Severity = 'error' | 'warning';

export interface FindingRule {
  severity: Severity;
  title: string;
  /** The section of the specification, as a path under `SPECIFICATION`. */
  spec: string;
  fix: string;
}

/** The last revision in which every cited section exists. */
export const SPECIFICATION = 'https://modelcontextprotocol.io/specification/2025-11-25/';

/** Every fault that can be seen on the wire. The ids are stable: filters and scripts name them. */
export const RULES = {
  'stdout-text': {
    severity: 'error',
    title: 'Text on stdout',
    spec: 'basic/transports#stdio',
    fix: 'Write logs and banners to stderr. Stdout may carry only MCP messages.',
  },
  'wrong-framing': {
    severity: 'error',
    title: 'Wrong framing',
    spec: 'basic/transports#stdio',
    fix: 'Write each message as one line of JSON. For a server that uses headers, set "framing": "content-length".',
  },
  'invalid-json': {
    severity: 'error',
    title: 'Invalid JSON',
    spec: 'basic#messages',
    fix: 'Write messages with a JSON library, one at a time, and end each with a line feed.',
  },
  'invalid-utf8': {
    severity: 'error',
    title: 'Invalid UTF-8',
    spec: 'basic/transports',
    fix: 'Encode all output as UTF-8, whatever the locale. Send binary data as base64.',
  },
  'partial-frame': {
    severity: 'warning',
    title: 'Message cut off',
    spec: 'basic/transports#stdio',
    fix: 'End each message with a line feed, and flush the output before exiting.',
  },
  'oversize-frame': {
    severity: 'error',
    title: 'Message too large',
    spec: 'server/tools#resource-links',
    fix: 'Return less at a time, or return a link to a resource.',
  },
  'invalid-envelope': {
    severity: 'error',
    title: 'Not valid JSON-RPC',
    spec: 'basic#messages',
    fix: 'Send "jsonrpc": "2.0" with a "method", or with an "id" and exactly one of "result" and "error".',
  },
  'schema-violation': {
    severity: 'error',
    title: 'Breaks the schema',
    spec: 'basic#schema',
    fix: 'Send what the negotiated revision defines, or negotiate a revision that allows this.',
  },
  'unmatched-response': {
    severity: 'error',
    title: 'Response with no request',
    spec: 'basic#responses',
    fix: 'Answer with the id of the request, unchanged in value and type. Never answer a notification.',
  },
  'duplicate-response': {
    severity: 'error',
    title: 'Second response',
    spec: 'basic#responses',
    fix: 'Answer each request once. Send anything more as a notification.',
  },
  'unanswered-request': {
    severity: 'warning',
    title: 'Never answered',
    spec: 'basic/lifecycle#timeouts',
    fix: 'Answer every request, with an error if need be, and send progress during long work. Look at stderr for a crash.',
  },
} as const satisfies Record<string, FindingRule>;

export type RuleId = keyof typeof RULES;

export interface Finding {
  rule: RuleId;
  severity: Severity;
  message: string;
  suggestion: string;
}

export function finding(rule: RuleId, message: string): Finding {
  return { rule, severity: RULES[rule].severity, message, suggestion: RULES[rule].fix };
}
