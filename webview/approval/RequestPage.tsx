import type { VNode } from 'preact';
import { useLayoutEffect, useMemo, useRef, useState } from 'preact/hooks';
import type { ApprovalRequest } from '../../src/host/types.ts';
import type { QueueView } from '../messages.ts';
import { useArming } from '../ui/arming.ts';
import { SchemaForm, useDraft } from '../ui/form/SchemaForm.tsx';
import { Notice } from '../ui/marks.tsx';
import { Revealed } from '../ui/Revealed.tsx';
import { Choices, type Step } from './Choices.tsx';
import { Arguments, Changes, Command, DefinitionChange, Reasons } from './Details.tsx';
import { EndOfCall } from './EndOfCall.tsx';
import { send } from './host.ts';
import { LongText } from './LongText.tsx';

interface Props {
  request: ApprovalRequest;
  labels: Record<string, string>;
  queue: QueueView;
}

export function RequestPage({ request, labels, queue }: Props): VNode {
  const { id, caller, reason, server, tool, args, rejectedEdit } = request;
  const [step, setStep] = useState<Step>(rejectedEdit ? 'edit' : 'choose');
  const draft = useDraft(() => (rejectedEdit ? rejectedEdit.args : args));
  const deliberate = useArming(`${id} ${queue.showing}`);
  const body = useRef<HTMLElement>(null);
  // The focus rests on the text, never on a button, and only where the page has it already.
  useLayoutEffect(() => {
    if (document.hasFocus() && !document.activeElement?.closest('.queue') && (step === 'choose' || step === 'edit'))
      body.current?.focus();
  }, [step]);

  const details = useMemo(
    () => (
      <>
        <Command request={request} />
        <DefinitionChange request={request} />
        <Changes request={request} labels={labels} />
        <Arguments request={request} />
      </>
    ),
    [request],
  );
  return (
    <div class="approval" onKeyDown={(event) => event.key === 'Escape' && step !== 'choose' && setStep('choose')}>
      <main class="scroller" tabIndex={0} ref={body} aria-labelledby="question">
        <div class="sheet">
          <header class="stack">
            <div>
              <h1 id="question">
                Allow{' '}
                <span class="tool">
                  <Revealed text={tool.name} />
                </span>{' '}
                on <Revealed text={server} />?
              </h1>
              <p class="muted prose">
                {caller.kind === 'user' ? (
                  'You asked for this call.'
                ) : (
                  <>
                    Asked by the agent{' '}
                    <strong>
                      <Revealed text={caller.name} />
                    </strong>
                    {reason ? ', which says:' : '.'}
                  </>
                )}
              </p>
            </div>
            {reason && (
              <blockquote
                class="quote prose reason"
                tabIndex={reason.length > 200 || reason.includes('\n') ? 0 : undefined}
              >
                <LongText text={reason} />
              </blockquote>
            )}
            <Reasons request={request} />
            {queue.unsaved.length > 0 && (
              <Notice tone="warning">
                You have unsaved edits in{' '}
                <strong>
                  <Revealed text={queue.unsaved.join(', ')} />
                </strong>
                . The call works on what is on disk, and your edits may conflict with it.
              </Notice>
            )}
          </header>
          {step === 'edit' ? (
            <SchemaForm
              heading="Edit arguments"
              schema={tool.inputSchema}
              draft={draft}
              errors={rejectedEdit?.errors ?? []}
            />
          ) : (
            details
          )}
          <EndOfCall />
          {tool.description && (
            <details>
              <summary>What the server says this tool does</summary>
              <p class="prose muted">
                <LongText text={tool.description} />
              </p>
            </details>
          )}
        </div>
      </main>
      <footer class="choices" aria-label="Your answer">
        <div class="sheet">
          <Choices
            {...{ request, step, deliberate }}
            onStep={setStep}
            onSubmitEdit={() => draft.submit((edited) => send({ type: 'edit', id, args: edited }))}
          />
        </div>
      </footer>
    </div>
  );
}
