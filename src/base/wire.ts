/** `out` leaves Postern, and `in` reaches it. */
export type Direction = 'in' | 'out';

/** Ties a frame to the tool call that caused it. */
export interface CallTag {
  callId: string;
  caller: string;
  traceId: string;
}

/** The id of a call's span in a W3C trace. */
export function spanIdOf(callId: string): string {
  return callId.replaceAll('-', '').slice(0, 16);
}

/** One thing that happened on a connection. Secrets are still in it: masking is the capture's job. */
export type WireEvent =
  | {
      kind: 'message';
      dir: Direction;
      /** The frame's body as it was on the wire. A string stands for its UTF-8 bytes. */
      bytes: Buffer | string;
      /** What delimited the body, where that is not one `\n` after it. */
      boundary?: { before: string; after: string };
      /** `JSON.parse` of the bytes, before any repair, so that nobody parses twice. Never change it. */
      parsed: unknown;
      call?: CallTag;
    }
  /** Bytes that are no frame, a frame that was cut off, and the head of one past the size limit. */
  | { kind: 'junk' | 'partial' | 'oversize'; dir: Direction; bytes: Buffer }
  | { kind: 'stderr'; bytes: Buffer }
  | { kind: 'start'; description: string; pid?: number }
  /** The process ended or the connection closed. No request that is pending will be answered. */
  | { kind: 'exit'; description: string; code?: number; signal?: string }
  /** We stopped waiting for an answer, and nothing on the wire says so. */
  | { kind: 'abandoned'; id: string | number; reason: string }
  | { kind: 'http'; dir: Direction; method: string; url: string; status?: number; headers: Record<string, string> }
  | { kind: 'oauth'; step: string; detail: string }
  /** A call began to wait for approval. */
  | { kind: 'question'; call: CallTag; tool: string; reason: string }
  | { kind: 'approval'; call: CallTag; tool: string; allowed: boolean; reason: string; waitedMs: number };

/** Watches one connection. It never throws, and never changes traffic. */
export type Tap = (event: WireEvent) => void;

/** Whose connection a tap watches: ours to a server, or an agent's to our gateway. */
export type TapSource = { side: 'server'; server: string } | { side: 'agent'; caller: string };
