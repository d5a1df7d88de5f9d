import type { VNode } from 'preact';
import { useLayoutEffect, useRef, useState } from 'preact/hooks';
import { oneLine } from '../../src/base/text.ts';
import type { PlanRequest } from '../../src/host/plans/types.ts';
import { Countdown } from '../approval/Countdown.tsx';
import { EndOfCall } from '../approval/EndOfCall.tsx';
import { useArming } from '../ui/arming.ts';
import { Button, LinkButton, TextField } from '../ui/controls.tsx';
import { Notice } from '../ui/marks.tsx';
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
  const body = useRef<HTMLElement>(null);
  // The focus rests on the text, never on a button, and only where the page has it already.
  useLayoutEffect(() => {
    if (document.hasFocus() && step !== 'counter') body.current?.focus();
  }, [step]);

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
  return (
    <div class="approval" onKeyDown={(event) => event.key === 'Escape' && setStep('choose')}>
      <main class="scroller" tabIndex={0} ref={body} aria-labelledby="question">
        <div class="sheet">
          <header class="stack">
            <div>
              <h1 id="question">Approve this plan?</h1>
              <p class="muted prose">
                Calls that keep to it run without asking. The agent{' '}
                <strong>
                  <Revealed text={caller} />
                </strong>{' '}
                says:
              </p>
            </div>
            <blockquote class="quote prose reason" tabIndex={0}>
              <Revealed text={proposal.goal} />
            </blockquote>
            {countered && <p class="muted prose">You had answered: {oneLine(countered, 300)}</p>}
            {replaces && <Notice tone="info">It ends this agent's plan in force: {oneLine(replaces, 200)}</Notice>}
          </header>
          <Terms request={request} draft={step === 'choose' ? undefined : draft} onEdit={setDraft} />
          <EndOfCall subject="plan" />
        </div>
      </main>
      <footer class="choices" aria-label="Your answer">
        <div class="sheet" key={step}>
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
              onKeyDown={(event) => event.key === 'Enter' && !event.repeat && !event.isComposing && counter()}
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
        </div>
      </footer>
    </div>
  );
}
