import { PosternError } from '../base/errors.ts';
import { count } from '../base/text.ts';
import { wholeText, withinBudget } from '../gateway/results/budget.ts';
import type { ToolboxParts } from '../gateway/toolbox.ts';
import type { CallToolResult } from '../mcp/types.ts';
import type { ContextWindow } from './contextWindow.ts';
import type { Turn } from './conversation.ts';
import type { TaskInput } from './types.ts';

const MAX_ATTACHMENTS = 20;

/** What the user said, with its secrets masked. */
export interface Said {
  turns: Turn[];
  text: string;
  attachments: string[];
}

export async function readInput(
  { text = '', prompt, resources = [] }: TaskInput,
  { host, results, limits }: ToolboxParts,
  { caller, window, signal }: { caller: string; window: ContextWindow; signal: AbortSignal },
): Promise<Said> {
  if (!text.trim() && !prompt) throw new PosternError('usage', 'The task is empty.', 'Say what the agent should do.');
  if (resources.length > MAX_ATTACHMENTS) {
    throw new PosternError('limit_exceeded', `A message takes up to ${MAX_ATTACHMENTS} resources.`, 'Attach fewer.');
  }
  const turns: Turn[] = [];
  for (const { server, uri } of resources) {
    const { contents } = await host.readResource(server, uri, { signal });
    if (!contents.some((resource) => 'text' in resource)) {
      throw new PosternError('unsupported', `${uri} holds no text.`, 'The agent takes only text. Leave it out.');
    }
    const content = contents.map((resource) => ({ type: 'resource' as const, resource }));
    const masked = await host.redactor.maskInTurns({ content });
    const held = withinBudget(masked, limits().resultTokens, caller, results);
    turns.push({ kind: 'attachment', text: `Attached: ${uri}\n<attachment>\n${textForModel(held)}\n</attachment>` });
  }
  const { messages = [] } = prompt ? await host.getPrompt(prompt.server, prompt.name, prompt.args, { signal }) : {};
  const words = (await host.redactor.maskInTurns(messages)).map(({ role, content }): Turn => {
    const said = textForModel({ content: [content] });
    return role === 'user' ? { kind: 'user', text: said } : { kind: 'step', text: said, calls: [] };
  });
  if (text.trim()) words.push({ kind: 'user', text });
  if (window.tokensIn(words) > window.tokens / 2) {
    const message = `The message would take over half of the model's window of ${count(window.tokens, 'token')}.`;
    throw new PosternError('limit_exceeded', message, 'Shorten it, or put it in a file for the agent to read.');
  }
  const attachments = [...(prompt ? [`${prompt.server}: ${prompt.name}`] : []), ...resources.map(({ uri }) => uri)];
  return host.redactor.maskInTurns({ turns: [...turns, ...words], text, attachments });
}

export function textForModel(result: CallToolResult): string {
  const unshown = result.content.flatMap((block) => {
    if (block.type === 'image' || block.type === 'audio') return [block.mimeType];
    return block.type === 'resource' && 'blob' in block.resource ? [block.resource.uri] : [];
  });
  const parts = [wholeText(result), ...unshown.map((what) => `[Not text, so not shown: ${what}]`)];
  return parts.filter((part) => part.trim()).join('\n') || '[No content]';
}
