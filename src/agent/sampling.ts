import { abortable } from '../base/abort.ts';
import { PosternError } from '../base/errors.ts';
import { count, formatBytes, oneLine, revealHidden } from '../base/text.ts';
import type { Sampler } from '../host/types.ts';
import type { CreateMessageResult, SampleParams } from '../mcp/types.ts';
import type { Redactor } from '../records/redactor.ts';
import { answerOf } from './answer.ts';
import type { Model, ModelMessage, ModelRequest } from './types.ts';

const MAX_CHARACTERS = 4 * 1024 * 1024;
const MAX_WAITING = 16;
const PATIENCE_MS = 5 * 60_000;

/** Resolves to the model that the user allows this request to go to. */
export type ApproveSampling = (
  server: string,
  request: ModelRequest,
  params: SampleParams,
  signal: AbortSignal,
) => Promise<Model | undefined>;

/** Answers servers' requests for a model. What the user is shown and what is sent are one masked request. */
export function samplerOf(approve: ApproveSampling, redactor: () => Redactor): Sampler {
  const waiting = new Map<string, number>();
  let lastTurn: Promise<unknown> = Promise.resolve();
  return async (server, params, signal) => {
    const request = await redactor().maskInTurns(toModelRequest(server, params));
    const ahead = waiting.get(server) ?? 0;
    if (ahead >= MAX_WAITING) {
      const message = `${server} already has ${MAX_WAITING} requests for a model waiting.`;
      throw new PosternError('limit_exceeded', message, 'Answer those first.');
    }
    const late = new AbortController();
    const expired = new PosternError('approval_expired', `Nobody allowed ${server} to use a model.`, 'Ask again.');
    const timer = setTimeout(() => late.abort(expired), PATIENCE_MS);
    const wanted = AbortSignal.any([signal, late.signal]);
    waiting.set(server, ahead + 1);
    // One at a time, so that the request on screen is always the one that the question is about.
    const turn = lastTurn.then(() =>
      abortable(wanted.aborted ? Promise.resolve(undefined) : approve(server, request, params, wanted), wanted),
    );
    lastTurn = turn.catch(() => undefined);
    const model = await abortable(turn, wanted).finally(() => {
      clearTimeout(timer);
      waiting.set(server, (waiting.get(server) ?? 1) - 1);
    });
    if (!model) throw new PosternError('denied', `The user did not let ${server} use a model.`, 'Go on without it.');
    return generate(model, request, redactor(), signal);
  };
}

export function toModelRequest(server: string, params: SampleParams): ModelRequest {
  const unsupported = (what: string): PosternError =>
    new PosternError('unsupported', `${server} sent ${what} for the model.`, 'Sampling in Postern takes only text.');
  if (params.tools?.length) throw unsupported('tools');

  const messages = params.messages.map(({ role, content }): ModelMessage => {
    const texts = [content].flat().map((block) => {
      if (block.type !== 'text') throw unsupported(`${block.type} content`);
      return block.text;
    });
    const text = texts.join('\n');
    return role === 'assistant' ? { role, text, calls: [] } : { role, text };
  });
  const { systemPrompt: system, maxTokens, temperature, stopSequences = [] } = params;
  if (messages.reduce((size, { text }) => size + text.length, system?.length ?? 0) > MAX_CHARACTERS) {
    const message = `${server} sent more than ${formatBytes(MAX_CHARACTERS)} for the model.`;
    throw new PosternError('limit_exceeded', message, 'The server must send less.');
  }
  return { system, messages, tools: [], maxTokens, temperature, stopSequences: stopSequences.filter(Boolean) };
}

/** The server's text is indented, so that it can't pass for a heading of ours. */
export function describeRequest(server: string, request: ModelRequest): string {
  const { system, messages, maxTokens, temperature, stopSequences = [] } = request;
  const heading = [
    `${oneLine(server)} asks to send this to a language model, and to get the answer.`,
    '',
    `Longest answer: ${count(maxTokens, 'token')}`,
    ...(temperature === undefined ? [] : [`Temperature: ${temperature}`]),
    ...(stopSequences.length === 0 ? [] : [`Stop at: ${revealHidden(JSON.stringify(stopSequences))}`]),
  ];
  const body = [...(system ? [{ role: 'system', text: system }] : []), ...messages].map(
    ({ role, text }) => `\n${role.toUpperCase()}\n    ${revealHidden(text).replace(/\r?\n/g, '\n    ')}`,
  );
  return `${[...heading, ...body].join('\n')}\n`;
}

/** One of the editor's models may ignore the request's limits, so they are applied here too. */
async function generate(
  model: Model,
  request: ModelRequest,
  redactor: Redactor,
  signal: AbortSignal,
): Promise<CreateMessageResult> {
  const { maxTokens, stopSequences = [] } = request;
  let early: { text: string; stopReason: string } | undefined;
  // Counting is a round trip, and a character seldom takes more than a token.
  let countAt = maxTokens;
  const onText = async (whole: string): Promise<boolean> => {
    const stop = Math.min(...stopSequences.map((sequence) => whole.indexOf(sequence)).filter((at) => at >= 0));
    const text = whole.slice(0, stop);
    if (stop < whole.length) early = { text, stopReason: 'stopSequence' };
    if (model.countTokens && text.length > countAt) {
      const tokens = await model.countTokens(text);
      if (tokens > maxTokens) early = { text: shorten(text, maxTokens / tokens), stopReason: 'maxTokens' };
      countAt = text.length + maxTokens - tokens;
    }
    return early !== undefined;
  };
  const answer = await answerOf(model, request, { signal, redactor, onText, onRetry: () => (countAt = maxTokens) });
  const { text, stopReason } = early ?? { ...answer, stopReason: answer.reason === 'length' ? 'maxTokens' : 'endTurn' };
  return { role: 'assistant', model: model.name, content: { type: 'text', text }, stopReason };
}

function shorten(text: string, share: number): string {
  const characters = Array.from(text);
  return characters.slice(0, Math.floor(characters.length * share)).join('');
}
