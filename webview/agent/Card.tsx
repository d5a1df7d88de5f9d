import type { VNode } from 'preact';
import { useState } from 'preact/hooks';
import type { CallCard } from '../../src/agent/types.ts';
import { formatDuration, oneLine } from '../../src/base/text.ts';
import { LinkButton } from '../ui/controls.tsx';
import { JsonTree } from '../ui/JsonTree.tsx';
import { Icon } from '../ui/marks.tsx';
import { Revealed } from '../ui/Revealed.tsx';
import { send } from './host.ts';
import { CALL_LOOKS } from './statuses.ts';

const PLAN_ID = /^Plan [\da-f-]{36}/;

/** `isPlan`: the call proposed a plan, and the user approved it. */
export function Card({ card, isPlan }: { card: CallCard; isPlan: boolean }): VNode {
  const [open, setOpen] = useState(false);
  const { id, name, args, reason, status, callId, decision, result, durationMs, effect } = card;
  const { word, icon, tone } = CALL_LOOKS[status];
  const [, server, tool = name] = /^(.+?)__(.+)$/s.exec(name) ?? [];
  const act = (action: 'frames' | 'changes' | 'review') => (): void => send({ type: 'card', id, action });
  // Why a call was allowed must not read as why it failed.
  const verdict = status === 'ok' || (status === 'error' && decision?.allowed) ? 'Allowed' : word;

  return (
    <div class={`card ${status}`} role="group" aria-label={oneLine(name)}>
      <button type="button" class="line item" aria-expanded={open} onClick={() => setOpen(!open)}>
        <Icon name={icon} tone={tone} label={word} />
        <span class="clipped spacer">
          <strong>{oneLine(tool)}</strong> <span class="muted">{oneLine(subjectOf(card) ?? server ?? '')}</span>
        </span>
        <Icon name={open ? 'chevron-down' : 'chevron-right'} />
      </button>
      <div class="about small">
        {reason && (
          <p class={open ? 'prose' : 'prose brief'} title="The model's reason">
            <Revealed text={reason} />
          </p>
        )}
        {(decision ?? status !== 'ok') && (
          <p class={open ? 'prose muted' : 'prose muted brief'}>
            {verdict}
            {decision && <Revealed text={` · ${decision.why.replace(PLAN_ID, 'Inside the approved plan')}`} />}
          </p>
        )}
        {status === 'error' && result && !open && <p class="prose brief">{oneLine(result, 300)}</p>}
        <div class="row links">
          {status === 'approval' && <LinkButton onClick={act('review')}>Review</LinkButton>}
          {isPlan && <LinkButton onClick={() => send({ type: 'showPlan', id: callId! })}>Show plan</LinkButton>}
          {effect && effect.changed.length > 0 && <LinkButton onClick={act('changes')}>Show changes</LinkButton>}
          {open && callId && server && decision?.allowed !== false && (
            <LinkButton onClick={act('frames')}>Show frames</LinkButton>
          )}
        </div>
      </div>
      {open && (
        <div class="stack details">
          <p class="muted small">Arguments{server && ` to ${oneLine(server)}`}</p>
          <JsonTree value={args} label="Arguments" />
          {result !== undefined && (
            <>
              <p class="muted small">Result{durationMs !== undefined && ` · ${formatDuration(durationMs)}`}</p>
              <pre class="code" tabIndex={0} role="group" aria-label="Result">
                <Revealed text={result} />
              </pre>
            </>
          )}
        </div>
      )}
    </div>
  );
}

/** What tells this call from others of the same tool: the files that it changed, or its first line of text. */
function subjectOf({ args, effect }: CallCard): string | undefined {
  if (effect?.changed.length) return effect.changed.map(({ path }) => path.split(/[\\/]/).at(-1)).join(', ');
  return Object.values(args).find((value): value is string => typeof value === 'string' && !value.includes('\n'));
}
