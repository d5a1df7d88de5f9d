import * as vscode from 'vscode';
import { ModelError, OVERFLOW } from '../../agent/modelError.ts';
import type { Model, ModelMessage, ModelPart, ModelRequest } from '../../agent/types.ts';
import { messageOf, PosternError } from '../../base/errors.ts';

const BUSY = /rate.?limit|too many requests|overloaded/i;

/** One of the editor's models. `justification` is shown when the editor asks whether Postern may use it. */
export function editorModel(chat: vscode.LanguageModelChat, justification: string): Model {
  return {
    name: chat.name,
    contextTokens: chat.maxInputTokens,
    countTokens: (text) => chat.countTokens(text),
    stream: (request, signal) => stream(chat, request, justification, signal),
  };
}

async function* stream(
  chat: vscode.LanguageModelChat,
  { system, messages, tools, maxTokens, temperature }: ModelRequest,
  justification: string,
  signal: AbortSignal,
): AsyncIterable<ModelPart> {
  signal.throwIfAborted();
  const cancellation = new vscode.CancellationTokenSource();
  const cancel = (): void => cancellation.cancel();
  signal.addEventListener('abort', cancel);
  // The editor's API has no system role.
  const turns = [...(system ? [vscode.LanguageModelChatMessage.User(system)] : []), ...messages.map(turnOf)];
  const options = { justification, tools, modelOptions: { max_tokens: maxTokens, temperature } };
  try {
    const response = await chat.sendRequest(turns, options, cancellation.token);
    for await (const part of response.stream) yield partOf(part);
    yield { type: 'finish', reason: 'end' };
  } catch (error) {
    throw failureOf(chat, error);
  } finally {
    signal.removeEventListener('abort', cancel);
    cancel();
    cancellation.dispose();
  }
}

function turnOf(message: ModelMessage): vscode.LanguageModelChatMessage {
  const { LanguageModelChatMessage: Turn } = vscode;
  const text = new vscode.LanguageModelTextPart(message.text);
  switch (message.role) {
    case 'user':
      return Turn.User([text]);
    case 'tool':
      return Turn.User([new vscode.LanguageModelToolResultPart(message.callId, [text])]);
    case 'assistant': {
      const calls = message.calls.map(({ id, name, args }) => new vscode.LanguageModelToolCallPart(id, name, args));
      return Turn.Assistant(message.text || calls.length === 0 ? [text, ...calls] : calls);
    }
  }
}

function partOf(part: unknown): ModelPart {
  if (part instanceof vscode.LanguageModelTextPart) return { type: 'text', text: part.value };
  if (!(part instanceof vscode.LanguageModelToolCallPart)) return { type: 'working' };
  return { type: 'call', id: part.callId, name: part.name, input: JSON.stringify(part.input ?? {}) };
}

/** The API has a code for a refusal. For a limit there are only the provider's words to go by. */
function failureOf(chat: vscode.LanguageModelChat, error: unknown): PosternError {
  const detail = messageOf(error);
  const message = `${chat.name} failed: ${detail}`;
  const code = error instanceof vscode.LanguageModelError ? error.code : undefined;
  if (code === 'NoPermissions') {
    return new PosternError('denied', message, 'Let Postern use it when the editor asks, or choose another model.');
  }
  if (code === 'Blocked') return new PosternError('denied', message, 'Check your quota, or choose another model.');
  if (code === 'NotFound') return new PosternError('not_found', message, 'Choose another model.');
  if (BUSY.test(detail)) return new ModelError('busy', message);
  if (OVERFLOW.test(detail)) return new ModelError('overflow', message);
  // An error can overtake the text before it, so a stream that broke off looks like one that never began.
  return new ModelError('dropped', message);
}
