import type { VNode } from 'preact';
import type { FieldError } from '../../src/base/errors.ts';
import type { Question } from '../messages.ts';
import { useArming } from '../ui/arming.ts';
import { Button } from '../ui/controls.tsx';
import { INPUTS, useRestingFocus } from '../ui/focus.ts';
import { SchemaForm, startingValue, useDraft } from '../ui/form/SchemaForm.tsx';
import { Notice } from '../ui/marks.tsx';
import { Revealed } from '../ui/Revealed.tsx';
import { send } from './host.ts';
import { useRecheck } from './useRecheck.ts';

export function QuestionPage({ question, errors }: { question: Question; errors: FieldError[] }): VNode {
  const draft = useDraft(() => ('schema' in question ? startingValue(question.schema) : {}));
  useRecheck(draft, errors, (content) => send({ type: 'check', content }));
  const deliberate = useArming('question');
  useRestingFocus(INPUTS);
  const server = <Revealed text={question.server} />;
  return (
    <main class="sheet">
      <header>
        <h1>
          The server “{server}” {'url' in question ? 'asks you to open a page' : 'asks for information'}
        </h1>
        <p class="muted">
          {'url' in question
            ? 'Postern does not see what you do there.'
            : 'Your answer goes to this MCP server. Do not give it passwords or keys here.'}
        </p>
      </header>
      <blockquote class="quote prose">
        <Revealed text={question.message} />
      </blockquote>
      {'url' in question ? (
        <section class="stack" aria-label="Address">
          <p>
            The page is on <strong>{question.host}</strong>. Its whole address is:
          </p>
          <pre class="code">{question.url}</pre>
          {question.warnings.map((warning) => (
            <Notice tone="warning">{warning}</Notice>
          ))}
        </section>
      ) : (
        <SchemaForm heading="Answer" schema={question.schema} draft={draft} errors={errors} />
      )}
      <div class="row">
        {'url' in question ? (
          <Button icon="link-external" {...deliberate(() => send({ type: 'openUrl' }))}>
            Open in Browser
          </Button>
        ) : (
          <Button {...deliberate(() => draft.submit((content) => send({ type: 'accept', content })))}>Accept</Button>
        )}
        <Button secondary title="Tell the server that you refuse" {...deliberate(() => send({ type: 'decline' }))}>
          Decline
        </Button>
        <Button secondary title="Close without an answer" {...deliberate(() => send({ type: 'cancel' }))}>
          Cancel
        </Button>
      </div>
    </main>
  );
}
