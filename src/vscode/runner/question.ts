import type { Question, QuestionIntent, RunnerMessage } from '../../../webview/messages.ts';
import { PosternError } from '../../base/errors.ts';
import { compileSchema } from '../../base/schema.ts';
import { oneLine } from '../../base/text.ts';
import type { ElicitParams, ElicitResult } from '../../mcp/types.ts';
import type { Editor } from '../editor.ts';
import { type IntentShapes, is } from '../webview/intents.ts';
import { openPage, type Page } from '../webview/page.ts';
import { closePanel, createPanel } from '../webview/panel.ts';
import { openInBrowser } from '../externalBrowser.ts';
import { describeUrl } from './questionUrl.ts';

const MAX_OPEN = 10;

const INTENTS: IntentShapes<QuestionIntent> = {
  accept: { content: is.anything },
  check: { content: is.anything },
  openUrl: {},
  decline: {},
  cancel: {},
};

let open = 0;

/** Puts a server's question to the user in a tab of its own. Closing the tab cancels. */
export async function askUser(
  editor: Editor,
  server: string,
  params: ElicitParams,
  signal: AbortSignal,
): Promise<ElicitResult> {
  const asked = params.mode === 'url' ? describeUrl(params.url) : { schema: params.requestedSchema };
  const question: Question = { server, message: params.message, ...asked };
  const validate =
    'schema' in asked ? await compileSchema({ ...asked.schema, additionalProperties: false }) : undefined;
  if (signal.aborted) return { action: 'cancel' };
  if (open >= MAX_OPEN) {
    throw new PosternError(
      'limit_exceeded',
      `${MAX_OPEN} questions are already waiting for the user.`,
      'Ask again when they are answered.',
    );
  }

  open++;
  const panel = createPanel('postern.question', `${oneLine(server, 40)} asks`, 'beside');
  let result: ElicitResult = { action: 'cancel' };
  const close = (): void => closePanel(panel, page.focus === 'keyboard');
  const answer = (given: ElicitResult): void => {
    result = given;
    close();
  };
  const page: Page<RunnerMessage> = openPage<RunnerMessage, QuestionIntent>(editor.context, panel, {
    name: 'runner',
    title: 'Question',
    intents: INTENTS,
    onReady: () => page.post({ type: 'ask', question }),
    async onIntent(intent): Promise<void> {
      if (intent.type === 'decline' || intent.type === 'cancel') answer({ action: intent.type });
      else if (intent.type === 'openUrl') {
        if ('url' in asked && (await openInBrowser(asked.url))) answer({ action: 'accept' });
      } else if (validate) {
        const errors = validate(intent.content);
        const accepted = intent.type === 'accept';
        if (accepted && errors.length === 0)
          answer({ action: 'accept', content: intent.content as ElicitResult['content'] });
        else page.post({ type: 'errors', errors, reveal: accepted });
      }
    },
  });
  signal.addEventListener('abort', close, { once: true });
  await new Promise((closed) => panel.onDidDispose(closed));
  signal.removeEventListener('abort', close);
  open--;
  return result;
}
