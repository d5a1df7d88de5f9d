import { PosternError } from '../../base/errors.ts';
import { count, formatBytes, oneLine, revealHidden } from '../../base/text.ts';
import type { SampleParams } from '../../mcp/types.ts';

const MAX_CHARACTERS = 4 * 1024 * 1024;

/** All that goes to the model. What the user is shown and what is sent are both made from it. */
export interface ModelRequest {
  turns: Array<{ role: 'system' | 'user' | 'assistant'; text: string }>;
  maxTokens: number;
  temperature?: number;
  stopSequences: string[];
}

export function toModelRequest(server: string, params: SampleParams): ModelRequest {
  const unsupported = (what: string): PosternError =>
    new PosternError('unsupported', `${server} sent ${what} for the model.`, 'Sampling in Postern takes only text.');
  if (params.tools?.length) throw unsupported('tools');

  const turns: ModelRequest['turns'] = params.messages.map(({ role, content }) => {
    const texts = [content].flat().map((block) => {
      if (block.type !== 'text') throw unsupported(`${block.type} content`);
      return block.text;
    });
    return { role, text: texts.join('\n') };
  });
  if (params.systemPrompt) turns.unshift({ role: 'system', text: params.systemPrompt });
  if (turns.reduce((size, { text }) => size + text.length, 0) > MAX_CHARACTERS) {
    const message = `${server} sent more than ${formatBytes(MAX_CHARACTERS)} for the model.`;
    throw new PosternError('limit_exceeded', message, 'The server must send less.');
  }
  const { maxTokens, temperature, stopSequences = [] } = params;
  return { turns, maxTokens, temperature, stopSequences: stopSequences.filter(Boolean) };
}

/** The server's text is indented, so that it can't pass for a heading of ours. */
export function describeRequest(
  server: string,
  { turns, maxTokens, temperature, stopSequences }: ModelRequest,
): string {
  const heading = [
    `${oneLine(server)} asks to send this to a language model, and to get the answer.`,
    '',
    `Longest answer: ${count(maxTokens, 'token')}`,
    ...(temperature === undefined ? [] : [`Temperature: ${temperature}`]),
    ...(stopSequences.length === 0 ? [] : [`Stop at: ${revealHidden(JSON.stringify(stopSequences))}`]),
  ];
  const body = turns.map(({ role, text }) => `\n${role.toUpperCase()}\n    ${indent(revealHidden(text))}`);
  return `${[...heading, ...body].join('\n')}\n`;
}

function indent(text: string): string {
  return text.replace(/\r?\n/g, '\n    ');
}

/** The first model that a hint names, trying the hints in order. Otherwise the editor's first. */
export function preferredModel<Model extends { id: string; family: string; name: string }>(
  models: Model[],
  { modelPreferences }: SampleParams,
): Model | undefined {
  for (const { name: hint } of modelPreferences?.hints ?? []) {
    const named = ({ id, family, name }: Model): boolean =>
      hint !== undefined && `${id}\n${family}\n${name}`.toLowerCase().includes(hint.toLowerCase());
    const model = models.find(named);
    if (model) return model;
  }
  return models[0];
}
