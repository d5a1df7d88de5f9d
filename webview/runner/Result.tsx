import type { VNode } from 'preact';
import { useEffect, useMemo, useRef } from 'preact/hooks';
import type { Failure } from '../../src/base/errors.ts';
import { count, formatDuration, oneLine } from '../../src/base/text.ts';
import type { Effect } from '../../src/records/types.ts';
import type { Outcome, RunState } from '../messages.ts';
import { Button, LinkButton } from '../ui/controls.tsx';
import { FailureNotice } from '../ui/FailureNotice.tsx';
import { CHANGES } from '../ui/fileChanges.ts';
import { Icon, Notice, ProgressBar } from '../ui/marks.tsx';
import { Revealed } from '../ui/Revealed.tsx';
import { BlockView } from './BlockView.tsx';
import { send } from './host.ts';

const STAGES = { starting: 'Connecting…', approval: 'Waiting for your approval…', sent: 'Running…' };
const FLAGS = {
  'no-change': 'The tool reported success, but the files that it names did not change.',
  differs: 'What changed is not what the preview showed.',
};
const MAX_FILES = 20;

export function Result({ state }: { state: RunState }): VNode | null {
  const head = useRef<HTMLDivElement>(null);
  useEffect(() => {
    head.current?.scrollIntoView({ block: 'nearest' });
  }, [state.stage]);
  // A large result is not drawn again for each key that is typed in the form.
  return useMemo(() => {
    if (state.stage === 'idle') return null;
    const sent = state.stage === 'done' || (state.stage === 'failed' && state.sent);
    return (
      <section class="stack result" aria-label="Result" tabIndex={-1}>
        <div class="row section-head" ref={head}>
          <h2>Result</h2>
          <span class="row status" role="status">
            <Status state={state} />
          </span>
          <span class="spacer" />
          <span class="row result-links">
            {state.stage === 'done' && (
              <LinkButton onClick={() => send({ type: 'openResult' })}>Open as JSON</LinkButton>
            )}
            {state.stage === 'done' && state.outcome.call && (
              <LinkButton onClick={() => send({ type: 'saveCall' })}>Save call</LinkButton>
            )}
            {sent && <LinkButton onClick={() => send({ type: 'showFrames' })}>Show frames</LinkButton>}
          </span>
        </div>
        {state.stage === 'done' ? (
          <Answer outcome={state.outcome} />
        ) : state.stage === 'failed' ? (
          <FailureView failure={state.failure} />
        ) : (
          <Progress progress={state.progress} />
        )}
      </section>
    );
  }, [state]);
}

function Status({ state }: { state: Exclude<RunState, { stage: 'idle' }> }): VNode {
  if (state.stage === 'failed') {
    const word = { cancelled: 'Cancelled', denied: 'Denied' }[state.failure.code as string];
    return word ? (
      <>
        <Icon name="circle-slash" />
        {word}
      </>
    ) : (
      <>
        <Icon name="error" tone="error" />
        Failed
      </>
    );
  }
  if (state.stage !== 'done') return <>{STAGES[state.stage]}</>;
  const { isError, durationMs } = state.outcome;
  return (
    <>
      <Icon name={isError ? 'error' : 'pass'} tone={isError ? 'error' : 'success'} />
      {isError ? 'The tool reported an error' : 'Done'}
      <span class="muted">{formatDuration(durationMs)}</span>
    </>
  );
}

function Progress({ progress }: { progress?: { progress: number; total?: number; message?: string } }): VNode {
  const amount = progress && (progress.total ? `${progress.progress} of ${progress.total}` : String(progress.progress));
  return (
    <>
      <ProgressBar label="Progress" fraction={progress?.total ? progress.progress / progress.total : undefined} />
      {progress && <p class="muted">{[amount, oneLine(progress.message ?? '', 300)].filter(Boolean).join(' · ')}</p>}
    </>
  );
}

function FailureView({ failure: { code, message, suggestion } }: { failure: Failure }): VNode {
  const chosen = code === 'denied' || code === 'cancelled';
  // The next step after these is written for an agent, not for the person who was asked.
  const next = code === 'denied' || code === 'approval_expired' ? '' : suggestion;
  return <FailureNotice tone={chosen ? 'info' : 'error'} failure={{ message, suggestion: next }} />;
}

function Answer({ outcome: { isError, blocks, omitted, call } }: { outcome: Outcome }): VNode {
  const content = (
    <div class="stack blocks">
      {blocks.map((block, index) => (
        <BlockView block={block} index={index} />
      ))}
      {blocks.length === 0 && <p class="muted">The result has no content.</p>}
    </div>
  );
  return (
    <>
      {call?.edited && (
        <Notice tone="info">The call was made with the arguments as you edited them in the approval.</Notice>
      )}
      {call?.effect && <EffectView effect={call.effect} undone={call.undone} failed={isError} />}
      {isError ? <Notice tone="error">{content}</Notice> : content}
      {omitted > 0 && (
        <Notice tone="info">{count(omitted, 'more part')} not shown here. Open as JSON has them all.</Notice>
      )}
      {call && (
        <p class="muted why">
          Why it ran: <Revealed text={call.why} />
        </p>
      )}
    </>
  );
}

function EffectView({ effect, undone, failed }: { effect: Effect; undone?: boolean; failed: boolean }): VNode | null {
  const { changed, flag, undoable } = effect;
  if (changed.length === 0 && !flag) return null;
  if (undone) return <Notice tone="success">Undone: {count(changed.length, 'file')} restored.</Notice>;
  return (
    <Notice tone={flag || failed ? 'warning' : 'info'}>
      <div class="row effect">
        <div class="spacer">
          {flag && <p>{FLAGS[flag]}</p>}
          {changed.slice(0, MAX_FILES).map(({ kind, path }) => (
            <p>
              {CHANGES[kind].done}{' '}
              <span class="mono">
                <Revealed text={path} />
              </span>
            </p>
          ))}
          {changed.length > MAX_FILES && <p>and {count(changed.length - MAX_FILES, 'more file')}</p>}
        </div>
        {undoable && changed.length > 0 && (
          <Button secondary icon="discard" onClick={({ detail: clicks }) => clicks < 2 && send({ type: 'undo' })}>
            Undo
          </Button>
        )}
      </div>
    </Notice>
  );
}
