import * as vscode from 'vscode';
import { abortable } from '../../base/abort.ts';
import { PosternError } from '../../base/errors.ts';
import { count } from '../../base/text.ts';
import type { CreateMessageResult, SampleParams } from '../../mcp/types.ts';
import { plainLabel, plainMessage } from '../notify.ts';
import { showText } from '../textDocuments.ts';
import { generate } from './generate.ts';
import { describeRequest, preferredModel, toModelRequest, type ModelRequest } from './request.ts';

const MAX_WAITING = 16;
const PATIENCE_MS = 5 * 60_000;

const waiting = new Map<string, number>();
let lastTurn: Promise<unknown> = Promise.resolve();

export async function sample(server: string, params: SampleParams, signal: AbortSignal): Promise<CreateMessageResult> {
  const request = toModelRequest(server, params);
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
  // One at a time, so that the document on screen is always the one that the question is about.
  const turn = lastTurn.then(() =>
    abortable(wanted.aborted ? Promise.resolve(undefined) : approve(server, params, request, wanted), wanted),
  );
  lastTurn = turn.catch(() => undefined);
  const model = await abortable(turn, wanted).finally(() => {
    clearTimeout(timer);
    waiting.set(server, (waiting.get(server) ?? 1) - 1);
  });
  if (!model) throw new PosternError('denied', `The user did not let ${server} use a model.`, 'Go on without it.');
  return generate(server, model, request, signal);
}

/** Resolves to the model that the user allows this request to go to. */
async function approve(
  server: string,
  params: SampleParams,
  request: ModelRequest,
  signal: AbortSignal,
): Promise<vscode.LanguageModelChat | undefined> {
  const models = await vscode.lm.selectChatModels();
  let model = preferredModel(models, params);
  if (!model) throw new PosternError('unsupported', 'The editor has no language model now.', 'Sign in to one.');

  await showText(`Model request from ${server}`, describeRequest(server, request), 'plaintext');
  const actions = ['Allow', ...(models.length > 1 ? ['Change Model…'] : []), 'Deny'];
  while (!signal.aborted) {
    const question =
      `The MCP server ${plainMessage(server, 80)} asks to send ${count(request.turns.length, 'message')} to ` +
      `${plainMessage(model.name, 80)}. The whole request is open in the editor.`;
    const answer = await vscode.window.showWarningMessage(question, ...actions);
    if (answer !== 'Change Model…' || signal.aborted) return answer === 'Allow' ? model : undefined;
    const items = models.map((other) => ({
      other,
      label: plainLabel(other.name),
      description: plainLabel(other.vendor),
    }));
    model = (await vscode.window.showQuickPick(items, { placeHolder: 'Use which model?' }))?.other ?? model;
  }
  return undefined;
}
