import { RULES, SPECIFICATION, type FindingRule } from '../records/findings/rules.ts';

/** The inspector's rules, and those that take a question to see. The ids are stable: scripts name them. */
export const DOCTOR_RULES = {
  ...RULES,
  'no-connection': {
    severity: 'error',
    title: 'No connection',
    spec: 'basic/lifecycle#initialization',
    fix: 'Check its entry, and that it runs in a terminal.',
  },
  crash: {
    severity: 'error',
    title: 'Ended on a request',
    spec: 'basic#error-responses',
    fix: 'Answer a request that you do not expect with an error, and keep serving.',
  },
  'version-negotiation': {
    severity: 'error',
    title: 'Wrong version negotiation',
    spec: 'basic/lifecycle#version-negotiation',
    fix: 'Answer initialize with a revision that you implement, never with an echo of the request.',
  },
  'version-refusal': {
    severity: 'error',
    title: 'Unknown revision not refused',
    spec: '../2026-07-28/basic/versioning#protocol-version-negotiation',
    fix: 'Refuse a request in an unknown revision with the error -32022, and list yours in "data.supported".',
  },
  'no-handshake': {
    severity: 'warning',
    title: 'Closed to older clients',
    spec: '../2026-07-28/basic/versioning',
    fix: 'Also answer initialize, so that clients of 2025-11-25 and earlier can connect.',
  },
  'request-id': {
    severity: 'error',
    title: 'Valid id refused',
    spec: 'basic#requests',
    fix: 'Take any string or integer as an id, 0 included, and answer with the same.',
  },
  ping: {
    severity: 'error',
    title: 'Ping not answered',
    spec: 'basic/utilities/ping#behavior-requirements',
    fix: 'Answer ping at once with an empty result. Some clients drop a server that does not.',
  },
  'unknown-method': {
    severity: 'warning',
    title: 'Wrong answer to an unknown method',
    spec: 'basic#error-responses',
    fix: 'Answer an unknown method with the error -32601. Clients rely on it to learn what you lack.',
  },
  'paging-loop': {
    severity: 'error',
    title: 'List never ends',
    spec: 'server/utilities/pagination#implementation-guidelines',
    fix: 'Go on from the "cursor" of the request, and leave "nextCursor" out of the last page.',
  },
  'invalid-cursor': {
    severity: 'warning',
    title: 'Invalid cursor not refused',
    spec: 'server/utilities/pagination#error-handling',
    fix: 'Answer a cursor that you did not give out with the error -32602.',
  },
  'missing-capability': {
    severity: 'error',
    title: 'Declared but not working',
    spec: 'basic/lifecycle#capability-negotiation',
    fix: 'Implement the method, or stop declaring its capability.',
  },
  'undeclared-capability': {
    severity: 'error',
    title: 'Working but not declared',
    spec: 'basic/lifecycle#capability-negotiation',
    fix: 'Declare it in "capabilities". Clients do not ask for what is not declared.',
  },
  'duplicate-name': {
    severity: 'error',
    title: 'Name used twice',
    spec: 'server/tools#tool-names',
    fix: 'Give each its own name, and list it on one page only.',
  },
  'invalid-schema': {
    severity: 'error',
    title: 'Invalid JSON Schema',
    spec: 'basic#json-schema-usage',
    fix: 'Correct the schema. If it is written in an older dialect than 2020-12, name that in "$schema".',
  },
  'unportable-name': {
    severity: 'warning',
    title: 'Name that some agents refuse',
    spec: 'server/tools#tool-names',
    fix: 'Use at most 64 letters, digits, "_" and "-", and leave room for the prefix that agents add.',
  },
  'unportable-schema': {
    severity: 'warning',
    title: 'Schema that some agents refuse',
    spec: 'server/tools#tool',
    fix: 'Write that part more plainly. One refused tool can fail every request that an agent makes.',
  },
  'missing-description': {
    severity: 'warning',
    title: 'No description',
    spec: 'server/tools#tool',
    fix: 'Say what it does and when to use it. A model has nothing else to go by.',
  },
  'missing-annotations': {
    severity: 'warning',
    title: 'No annotations',
    spec: 'server/tools#tool',
    fix: 'Set "readOnlyHint", and "destructiveHint" on a tool that writes. Without them each call counts as a write.',
  },
  'token-cost': {
    severity: 'warning',
    title: 'Costly for a model',
    spec: 'server/tools#listing-tools',
    fix: 'Shorten descriptions and schemas, or offer fewer tools. A model is sent them all on every turn.',
  },
  'slow-start': {
    severity: 'warning',
    title: 'Slow start',
    spec: 'basic/lifecycle#timeouts',
    fix: 'Answer the handshake first, and load the rest when it is needed.',
  },
  'slow-list': {
    severity: 'warning',
    title: 'Slow list',
    spec: 'basic/lifecycle#timeouts',
    fix: 'Build the list once and keep it, or use fewer pages. Clients wait for it at every start.',
  },
  'unclean-exit': {
    severity: 'warning',
    title: 'Unclean exit',
    spec: 'basic/lifecycle#shutdown',
    fix: 'Exit with code 0 as soon as stdin closes, or copies pile up under clients that send no signal.',
  },
  'failed-call': {
    severity: 'error',
    title: 'Call failed',
    spec: 'server/tools#tool-result',
    fix: 'Return a result that fits the output schema, or check the arguments that were given.',
  },
} as const satisfies Record<string, FindingRule>;

export type DoctorRule = keyof typeof DOCTOR_RULES;

export function specificationOf(rule: DoctorRule): string {
  return new URL(DOCTOR_RULES[rule].spec, SPECIFICATION).href;
}
