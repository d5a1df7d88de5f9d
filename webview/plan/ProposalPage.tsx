import type { VNode } from 'preact';
import { useState } from 'preact/hooks';
import { oneLine } from '../../src/base/text.ts';
import type { PlanRequest } from '../../src/host/plans/types.ts';
import { useArming } from '../ui/arming.ts';
import { Button, LinkButton, onEnter, TextField } from '../ui/controls.tsx';
import { Notice } from '../ui/marks.tsx';
import { Countdown } from '../ui/panel/Countdown.tsx';
import { GoesOn } from '../ui/panel/GoesOn.tsx';
import { Panel } from '../ui/panel/Panel.tsx';
import { Quote } from '../ui/panel/parts.tsx';
import { Revealed } from '../ui/Revealed.tsx';
import { send } from './host.ts';
import { draftOf, Terms, termsOf } from './Terms.tsx';

type Step = 'choose' | 'narrow' | 'counter';

export function ProposalPage({ request, showing }: { request: PlanRequest; showing: number }): VNode {
  const { id, caller, proposal, replaces, countered, rejected, expiresAt } = request;
  const [step, setStep] = useState<Step>(rejected ? 'narrow' : 'choose');
  const [draft, setDraft] = useState(() => draftOf(rejected?.terms ?? proposal));
  const [message, setMessage] = useState('');
  // Going back puts "Approve Plan" where the narrowed plan's button was, so each step arms afresh.
  const deliberate = useArming(`${id} ${showing} ${step}`);

  const edited = JSON.stringify(draft) === JSON.stringify(draftOf(proposal)) ? undefined : termsOf(draft);
  const canCounter = edited !== undefined || message.trim() !== '';
  const counter = (): void => {
    if (canCounter) send({ type: 'counter', id, message, terms: edited });
  };
  const back = (
    <Button secondary onClick={() => setStep('choose')}>
      Back
    </Button>
  );
  const counterLink = (
    <LinkButton icon="comment" onClick={() => setStep('counter')}>
      Counter-propose
    </LinkButton>
  );
  const byline = (
    <>
      Calls that keep to it run without asking. The agent{' '}
      <strong>
        <Revealed text={caller} />
      </strong>{' '}
      says:
    </>
  );
  const lead = (
    <>
      <Quote text={proposal.goal} />
      {countered && <p class="muted prose">You had answered: {oneLine(countered, 300)}</p>}
      {replaces && <Notice tone="info">It ends this agent's plan in force: {oneLine(replaces, 200)}</Notice>}
    </>
  );
  const footer = (
    <>
      {rejected && step === 'narrow' && (
        <Notice tone="error">
          <Revealed text={rejected.why} />
        </Notice>
      )}
      {step === 'counter' && (
        <TextField
          focus
          label="Message to the agent"
          placeholder="Tell the agent what to propose instead. It also gets your edits above."
          value={message}
          onInput={setMessage}
          onKeyDown={onEnter(counter)}
        />
      )}
      <div class="row">
        {step === 'choose' && (
          <>
            <Button icon="check" {...deliberate(() => send({ type: 'approve', id, terms: undefined }))}>
              Approve Plan
            </Button>
            <Button secondary icon="close" {...deliberate(() => send({ type: 'deny', id }))}>
              Deny
            </Button>
          </>
        )}
        {step === 'narrow' && (
          <Button icon="check" {...deliberate(() => send({ type: 'approve', id, terms: edited }))}>
            Approve as Narrowed
          </Button>
        )}
        {step === 'counter' && (
          <Button disabled={!canCounter} onClick={counter}>
            Send Counter-Proposal
          </Button>
        )}
        {step !== 'choose' && back}
      </div>
      <div class="row more-choices">
        {step === 'choose' && (
          <LinkButton icon="filter" onClick={() => setStep('narrow')}>
            Narrow the plan
          </LinkButton>
        )}
        {step === 'counter' ? <span class="muted">This approves nothing.</span> : counterLink}
        <Countdown until={expiresAt} />
      </div>
    </>
  );
  return (
    <Panel
      title="Approve this plan?"
      {...{ byline, lead, footer, step }}
      footerLabel="Your answer"
      onEscape={() => setStep('choose')}
    >
      <Terms request={request} draft={step === 'choose' ? undefined : draft} onEdit={setDraft} />
      <GoesOn subject="plan" />
    </Panel>
  );
}
