import type { VNode } from 'preact';
import { useLayoutEffect, useRef, useState } from 'preact/hooks';
import type { ApprovalRequest } from '../../src/host/types.ts';
import type { Deliberate } from '../ui/arming.ts';
import { Button, LinkButton, onEnter, TextField } from '../ui/controls.tsx';
import { Countdown } from '../ui/panel/Countdown.tsx';
import { Revealed } from '../ui/Revealed.tsx';
import { send } from './host.ts';

export type Step = 'choose' | 'window' | 'always' | 'edit' | 'deny';

interface Props {
  request: ApprovalRequest;
  step: Step;
  onStep: (step: Step) => void;
  onSubmitEdit: () => void;
  deliberate: Deliberate;
}

export function Choices({ request, step, onStep, onSubmitEdit, deliberate }: Props): VNode {
  const { id, offers, toolChange, expiresAt } = request;
  const back = (
    <Button secondary onClick={() => onStep('choose')}>
      Back
    </Button>
  );
  const countdown = <Countdown until={expiresAt} />;
  if (step === 'window' || step === 'always')
    return (
      <Offers {...{ request, choice: step, deliberate }}>
        {back}
        {countdown}
      </Offers>
    );
  if (step === 'deny')
    return (
      <Denial id={id}>
        {back}
        {countdown}
      </Denial>
    );
  if (step === 'edit') {
    return (
      <div class="row">
        <Button {...deliberate(onSubmitEdit)}>Review Edited Call</Button>
        {back}
        {countdown}
      </div>
    );
  }
  return (
    <>
      <div class="row">
        <Button icon="check" {...deliberate(() => send({ type: 'once', id, acceptChange: false }))}>
          Allow Once
        </Button>
        <Button secondary icon="close" {...deliberate(() => send({ type: 'deny', id, message: '' }))}>
          Deny
        </Button>
        {toolChange && (
          <Button secondary {...deliberate(() => send({ type: 'once', id, acceptChange: true }))}>
            {toolChange.before ? 'Accept Change and Allow' : 'Accept Tool and Allow'}
          </Button>
        )}
        {offers.length > 0 && (
          <>
            <Button secondary {...deliberate(() => onStep('window'))}>
              Allow in This Window…
            </Button>
            <Button secondary {...deliberate(() => onStep('always'))}>
              Always Allow…
            </Button>
          </>
        )}
      </div>
      <div class="row more-choices">
        <LinkButton icon="edit" onClick={() => onStep('edit')}>
          Edit arguments
        </LinkButton>
        <LinkButton icon="comment" onClick={() => onStep('deny')}>
          Deny with a message
        </LinkButton>
        {countdown}
      </div>
    </>
  );
}

function Offers({
  request: { id, offers },
  choice,
  deliberate,
  children,
}: Pick<Props, 'request' | 'deliberate'> & { choice: 'window' | 'always'; children: VNode[] }): VNode {
  const [offer, setOffer] = useState(0);
  const list = useRef<HTMLFieldSetElement>(null);
  useLayoutEffect(() => list.current?.querySelector('input')?.focus(), []);
  return (
    <>
      <fieldset class="offers" ref={list}>
        <legend>{choice === 'window' ? 'Until this window closes' : 'From now on, in every window'}</legend>
        {offers.map(({ summary }, index) => (
          <label>
            <input type="radio" name="offer" checked={index === offer} onChange={() => setOffer(index)} />
            <span>
              <Revealed text={summary} />
            </span>
          </label>
        ))}
      </fieldset>
      <div class="row">
        <Button icon="check" {...deliberate(() => send({ type: 'grant', id, choice, offer }))}>
          {choice === 'window' ? 'Allow Until Window Closes' : 'Save Rule and Allow'}
        </Button>
        {children}
      </div>
    </>
  );
}

function Denial({ id, children }: { id: string; children: VNode[] }): VNode {
  const [message, setMessage] = useState('');
  const deny = (): void => send({ type: 'deny', id, message });
  return (
    <>
      <TextField
        focus
        label="Message to the caller"
        placeholder="Tell the caller why, or what to do instead"
        value={message}
        onInput={setMessage}
        onKeyDown={onEnter(deny)}
      />
      <div class="row">
        <Button onClick={deny}>Deny and Send</Button>
        {children}
      </div>
    </>
  );
}
