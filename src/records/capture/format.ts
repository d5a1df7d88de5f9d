import { PosternError } from '../../base/errors.ts';
import { isObject } from '../../base/json.ts';
import type { Direction } from '../../base/wire.ts';

const VERSION = 1;

/** The first line of a capture. The state folder has one wherever a process began to append. */
export const HEADER = `{"postern":"capture","version":${VERSION}}\n`;

/** `body` comes last and all before it is flat, so a line splits here without parsing, and the body stays exact. */
export const BODY_KEY = ',"body":';

export const FRAME_KINDS = [
  'message',
  'junk',
  'partial',
  'oversize',
  'stderr',
  'start',
  'exit',
  'http',
  'oauth',
  'question',
  'approval',
  'abandoned',
  'dropped',
] as const;

export type FrameKind = (typeof FRAME_KINDS)[number];

/** One line of a capture, without its body. */
export interface FrameHead {
  /** Epoch milliseconds, with a fraction. */
  time: number;
  /** `PID-RANDOM.N`: the recording process, and one of its connections. */
  conn: string;
  /** Absent on an agent's connection to the gateway. */
  server?: string;
  caller?: string;
  /** `message` when absent. */
  kind?: FrameKind;
  dir?: Direction;
  call?: string;
  trace?: string;
  /** What delimited the body, where that is not one `\n` after it. */
  before?: string;
  after?: string;
  /** The length on the wire. Present only when secrets were masked, which may change it. */
  size?: number;
  /** Absent when the body is JSON, written as it was. Otherwise the body is a JSON string in this encoding. */
  encoding?: 'text' | 'base64';
}

/** Whether a parsed line is a header. One from a newer release is refused. */
export function isHeader(line: unknown, file: string): boolean {
  if (!isObject(line) || line.postern !== 'capture') return false;
  if (line.version === VERSION) return true;
  throw new PosternError('unsupported', `${file} was written by a newer Postern.`, 'Update Postern to read it.');
}

const TEXT_FIELDS = ['server', 'caller', 'call', 'trace', 'before', 'after'] as const;
const LAST_DATE = 8.64e15;

export function isFrameHead(line: unknown): line is FrameHead {
  return (
    isObject(line) &&
    typeof line.time === 'number' &&
    Math.abs(line.time) < LAST_DATE &&
    typeof line.conn === 'string' &&
    (line.kind === undefined || FRAME_KINDS.includes(line.kind as FrameKind)) &&
    (line.dir === undefined || line.dir === 'in' || line.dir === 'out') &&
    (line.size === undefined || typeof line.size === 'number') &&
    (line.encoding === undefined || line.encoding === 'text' || line.encoding === 'base64') &&
    TEXT_FIELDS.every((field) => line[field] === undefined || typeof line[field] === 'string')
  );
}
