import { PosternError } from '../../base/errors.ts';
import { escapeControls, isObject, type JsonObject } from '../../base/json.ts';
import { shellWord } from '../../base/text.ts';
import { containsMask } from '../redactor.ts';
import { textAt } from './jsonText.ts';
import type { Timeline } from './timeline.ts';

/** A tool call as it was captured. */
export interface CapturedCall {
  server: string;
  tool: string;
  /** The arguments' exact text. */
  json: string;
}

/** How far from an agent's frame its call to the server is looked for. */
const NEARBY = 20_000;

/** The request in which a server was sent the call that this frame belongs to. */
export function callRequestOf(timeline: Timeline, frame: number): number | undefined {
  const { table } = timeline;
  const isCall = (other: number | undefined): other is number => {
    if (other === undefined || !timeline.has(other)) return false;
    const { kind, side, tool } = table.shape(other);
    return kind === 'request' && side === 'server' && tool !== '';
  };
  const own = [frame, table.partner(frame)].find(isCall);
  const call = table.columns.call.get(frame);
  if (own !== undefined || call === 0) return own;
  for (let other = Math.max(0, frame - NEARBY); other < frame + NEARBY; other++) {
    if (table.columns.call.get(other) === call && isCall(other)) return other;
  }
  return undefined;
}

export async function capturedCall(timeline: Timeline, frame: number): Promise<CapturedCall> {
  const request = callRequestOf(timeline, frame);
  if (request === undefined) {
    throw new PosternError('usage', 'This frame is no part of a call to a tool.', 'Choose a tools/call frame.');
  }
  const { server, tool } = timeline.table.shape(request);
  const json = textAt((await timeline.bytes(request)).toString(), ['params', 'arguments']) ?? '{}';
  return { server, tool, json };
}

/** The arguments to send again. It refuses when they would not be the ones that were sent. */
export function replayArguments({ json }: CapturedCall): unknown {
  const args: unknown = JSON.parse(json);
  const fault = containsMask(args)
    ? 'a secret, which the capture does not keep'
    : hasRounded(args) && 'a whole number that is too large to send exactly';
  if (!fault) return args;
  throw new PosternError(
    'invalid_arguments',
    `This call's arguments held ${fault}.`,
    'Use Edit and Replay to enter it.',
  );
}

/** The arguments for a file of saved calls, where a variable will stand for each mask. */
export function savableArguments({ json }: CapturedCall): JsonObject {
  const args: unknown = JSON.parse(json);
  if (isObject(args) && !hasRounded(args)) return args;
  throw new PosternError(
    'invalid_arguments',
    `This call's arguments ${isObject(args) ? 'held a whole number that is too large to save exactly' : 'were not an object'}.`,
    'Use Edit and Replay, and save the call from the runner.',
  );
}

/** The arguments for a form, without those that the capture can't give back. */
export function editableArguments({ json }: CapturedCall): JsonObject {
  const args: unknown = JSON.parse(json, (key, value: unknown) => {
    const lost = containsMask(key) || (typeof value !== 'object' && (containsMask(value) || hasRounded(value)));
    // An item of a list keeps its place, as a blank.
    return lost
      ? undefined
      : Array.isArray(value)
        ? Array.from(value, (item: unknown) => (item === undefined ? '' : item))
        : value;
  });
  return isObject(args) ? args : {};
}

/** For a POSIX shell. Control characters are escaped, so that pasting it can't drive the terminal. */
export function commandLineOf({ server, tool, json }: CapturedCall): string {
  const names = [server, tool].map((name) => shellWord(name.replace(/\p{Cc}/gu, '?'))).join(' ');
  const option = `--args ${shellWord(escapeControls(json))}`;
  return [server, tool].some((name) => name.startsWith('-'))
    ? `postern call ${option} -- ${names}`
    : `postern call ${names} ${option}`;
}

function hasRounded(value: unknown): boolean {
  if (typeof value === 'number') return Number.isInteger(value) && !Number.isSafeInteger(value);
  return typeof value === 'object' && value !== null && Object.values(value).some(hasRounded);
}
