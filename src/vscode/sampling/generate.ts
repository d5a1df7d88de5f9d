import * as vscode from 'vscode';
import { abortable } from '../../base/abort.ts';
import { messageOf, PosternError } from '../../base/errors.ts';
import { oneLine } from '../../base/text.ts';
import type { CreateMessageResult } from '../../mcp/types.ts';
import { plainMessage } from '../notify.ts';
import type { ModelRequest } from './request.ts';

export async function generate(
  server: string,
  model: vscode.LanguageModelChat,
  request: ModelRequest,
  signal: AbortSignal,
): Promise<CreateMessageResult> {
  const cancellation = new vscode.CancellationTokenSource();
  const ask = async (): Promise<CreateMessageResult> => {
    // The editor's API has no system role.
    const messages = request.turns.map(({ role, text }) =>
      vscode.LanguageModelChatMessage[role === 'assistant' ? 'Assistant' : 'User'](text),
    );
    const justification = `The MCP server ${plainMessage(server, 80)} asked for an answer, and you allowed it.`;
    const modelOptions = { max_tokens: request.maxTokens, temperature: request.temperature };
    const response = await model.sendRequest(messages, { justification, modelOptions }, cancellation.token);
    const { text, stopReason } = await readAnswer(response.text, model, request);
    return { role: 'assistant', model: model.id, content: { type: 'text', text }, stopReason };
  };
  try {
    return await abortable(ask(), signal);
  } catch (error) {
    if (error instanceof PosternError) throw error;
    const message = `${oneLine(model.name)} gave no answer: ${oneLine(messageOf(error), 300)}`;
    throw new PosternError('server_error', message, 'Try again, or choose another model.');
  } finally {
    cancellation.cancel();
    cancellation.dispose();
  }
}

/** A provider may ignore `modelOptions`, so the request's limits are applied here too. */
async function readAnswer(
  stream: AsyncIterable<string>,
  model: vscode.LanguageModelChat,
  { maxTokens, stopSequences }: ModelRequest,
): Promise<{ text: string; stopReason: string }> {
  let text = '';
  // Counting is a round trip, and a character seldom takes more than a token.
  let countAt = maxTokens;
  for await (const part of stream) {
    text += part;
    const stop = Math.min(...stopSequences.map((sequence) => text.indexOf(sequence)).filter((at) => at >= 0));
    const stopped = stop < text.length;
    if (stopped) text = text.slice(0, stop);
    if (text.length > countAt) {
      const tokens = await model.countTokens(text);
      if (tokens > maxTokens) return { text: shorten(text, maxTokens / tokens), stopReason: 'maxTokens' };
      countAt = text.length + maxTokens - tokens;
    }
    if (stopped) return { text, stopReason: 'stopSequence' };
  }
  return { text, stopReason: 'endTurn' };
}

function shorten(text: string, share: number): string {
  const characters = Array.from(text);
  return characters.slice(0, Math.floor(characters.length * share)).join('');
}
