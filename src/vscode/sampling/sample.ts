import * as vscode from 'vscode';
import { describeRequest, samplerOf } from '../../agent/sampling.ts';
import type { Model, ModelRequest } from '../../agent/types.ts';
import { PosternError } from '../../base/errors.ts';
import { count } from '../../base/text.ts';
import type { Host } from '../../host/host.ts';
import type { Sampler } from '../../host/types.ts';
import type { SampleParams } from '../../mcp/types.ts';
import { editorModels, refOf } from '../models/listed.ts';
import { modelOf } from '../models/open.ts';
import { pickModel } from '../models/pick.ts';
import { isSameModel, type ModelRef, nameOf, SavedModels } from '../models/saved.ts';
import { plainMessage, showFailure } from '../notify.ts';
import { showText } from '../textDocuments.ts';
import { hintedModel } from './hints.ts';

export function editorSampler(host: Host): Sampler {
  return samplerOf(
    (...question) => approve(host, ...question),
    () => host.redactor,
  );
}

/** Resolves to the model that the user allows this request to go to. */
async function approve(
  host: Host,
  server: string,
  request: ModelRequest,
  params: SampleParams,
  signal: AbortSignal,
): Promise<Model | undefined> {
  let model = await suggestedModel(host, params);
  await showText(`Model request from ${server}`, describeRequest(server, request), 'plaintext');
  const asker = `The MCP server ${plainMessage(server, 80)}`;
  const messages = count(request.messages.length + (request.system ? 1 : 0), 'message');
  while (!signal.aborted) {
    const name = plainMessage(nameOf(model), 80) + ('url' in model ? ` at ${new URL(model.url).host}` : '');
    const question = `${asker} asks to send ${messages} to ${name}. The whole request is open in the editor.`;
    const answer = await vscode.window.showWarningMessage(question, 'Allow', 'Change Model…', 'Deny');
    if (signal.aborted) break;
    if (answer === 'Allow') return modelOf(host, model, `${asker} asked for an answer, and you allowed it.`);
    if (answer !== 'Change Model…') break;
    model = (await pickModel(host, model).catch(showFailure)) ?? model;
  }
  return undefined;
}

/** The one that the server hints at, or else the agent's, or else the first. */
async function suggestedModel(host: Host, params: SampleParams): Promise<ModelRef> {
  const { endpoints, chosen } = new SavedModels(host.options.home).read();
  const candidates = [
    ...(await editorModels()).map((chat) => ({ ref: refOf(chat), names: [chat.id, chat.family, chat.name] })),
    ...endpoints.map((ref) => ({ ref, names: [ref.model] })),
  ];
  const model =
    hintedModel(candidates, params) ?? candidates.find(({ ref }) => isSameModel(ref, chosen)) ?? candidates[0];
  if (model) return model.ref;
  throw new PosternError('unsupported', 'There is no language model now.', 'Run Postern: Choose Model.');
}
