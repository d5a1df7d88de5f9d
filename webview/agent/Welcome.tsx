import type { VNode } from 'preact';
import { oneLine } from '../../src/base/text.ts';
import { Button } from '../ui/controls.tsx';
import { Icon, Notice } from '../ui/marks.tsx';
import { send } from './host.ts';
import type { Desk } from './messages.ts';
import { TASK_LOOKS } from './statuses.ts';

export function Welcome({ desk: { model, recent, restricted, folders } }: { desk: Desk }): VNode {
  return (
    <main class="stack">
      <div class="stack welcome">
        <Icon name="sparkle" />
        <h1>Give the agent a task</h1>
        <p class="muted">
          It works with your servers' tools. Every call passes your rules, and a risky one asks first.
        </p>
        {!model && <Button onClick={() => send({ type: 'chooseModel' })}>Choose Model</Button>}
      </div>
      {(restricted || folders.length === 0) && (
        <Notice tone="info">
          {restricted ? 'In Restricted Mode' : 'With no folder open'} the agent has only your own servers: neither the
          workspace's nor the built-in coding tools.
        </Notice>
      )}
      {recent.length > 0 && (
        <section class="recent" aria-labelledby="recent">
          <h2 id="recent">Earlier Tasks</h2>
          {recent.map(({ id, title, status, when }) => (
            <button type="button" class="line item" key={id} onClick={() => send({ type: 'openTask', id })}>
              <Icon name={TASK_LOOKS[status].icon} tone={TASK_LOOKS[status].tone} label={TASK_LOOKS[status].word} />
              <span class="clipped spacer">{oneLine(title)}</span>
              <span class="muted small">{when}</span>
            </button>
          ))}
        </section>
      )}
    </main>
  );
}
