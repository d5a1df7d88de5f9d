import type { VNode } from 'preact';
import { useMemo, useState } from 'preact/hooks';
import type { ApprovalRequest } from '../../src/host/types.ts';
import type { QueueView } from '../messages.ts';
import { useArming } from '../ui/arming.ts';
import { SchemaForm, useDraft } from '../ui/form/SchemaForm.tsx';
import { Notice } from '../ui/marks.tsx';
import { GoesOn } from '../ui/panel/GoesOn.tsx';
import { Panel } from '../ui/panel/Panel.tsx';
import { Quote, ToolDescription } from '../ui/panel/parts.tsx';
import { Revealed } from '../ui/Revealed.tsx';
import { Choices, type Step } from './Choices.tsx';
import { Arguments, Changes, Command, DefinitionChange, Reasons } from './Details.tsx';
import { send } from './host.ts';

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
  const title = (
    <>
      Allow{' '}
      <span class="tool">
        <Revealed text={tool.name} />
      </span>{' '}
      on <Revealed text={server} />?
    </>
  );
  const byline =
    caller.kind === 'user' ? (
      'You asked for this call.'
    ) : (
      <>
        Asked by the agent{' '}
        <strong>
          <Revealed text={caller.name} />
        </strong>
        {reason ? ', which says:' : '.'}
      </>
    );
  const lead = (
    <>
      {reason && <Quote text={reason} />}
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
    </>
  );
  const footer = (
    <Choices
      {...{ request, step, deliberate }}
      onStep={setStep}
      onSubmitEdit={() => draft.submit((edited) => send({ type: 'edit', id, args: edited }))}
    />
  );
  return (
    <Panel {...{ title, byline, lead, footer, step }} footerLabel="Your answer" onEscape={() => setStep('choose')}>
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
      <GoesOn subject="call" />
      <ToolDescription text={tool.description} />
    </Panel>
  );
}
