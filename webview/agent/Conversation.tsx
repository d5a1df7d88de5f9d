import type { VNode } from 'preact';
import { useLayoutEffect, useMemo, useRef, useState } from 'preact/hooks';
import type { Entry, TaskState } from '../../src/agent/types.ts';
import { count, oneLine } from '../../src/base/text.ts';
import { Button, LinkButton } from '../ui/controls.tsx';
import { FailureNotice } from '../ui/FailureNotice.tsx';
import { Markdown, MarkdownBlocks } from '../ui/Markdown.tsx';
import { Icon, Notice } from '../ui/marks.tsx';
import { Revealed } from '../ui/Revealed.tsx';
import { Card } from './Card.tsx';
import type { GrowingText } from './growingText.ts';
import { send } from './host.ts';
import type { Desk } from './messages.ts';
import { CALL_LOOKS, TASK_LOOKS } from './statuses.ts';
import type { Transcript } from './transcript.ts';

/** A long task opens with this many of its latest entries. */
const PAGE = 200;
const NEAR_END_PX = 24;

export function Conversation({
  transcript,
  state,
  desk,
}: {
  transcript: Transcript;
  state: TaskState;
  desk: Desk;
}): VNode {
  const { entries, growing } = transcript;
  const last = entries.at(-1);
  const inCall = last?.kind === 'call' && ['deciding', 'approval', 'running'].includes(last.status);
  const [first, setFirst] = useState(Math.max(0, entries.length - PAGE));
  const scroller = useRef<HTMLElement>(null);
  const place = useRef({ following: true, top: 0 });

  // It follows the end until the reader scrolls up. Growth can outrun a scroll event, so distance alone can't tell.
  const onScroll = (): void => {
    const { scrollTop: top, scrollHeight, clientHeight } = scroller.current!;
    const atEnd = scrollHeight - top - clientHeight < NEAR_END_PX;
    place.current = { top, following: atEnd || (place.current.following && top >= place.current.top) };
  };
  useLayoutEffect(() => {
    const main = scroller.current!;
    const observer = new ResizeObserver(() => {
      if (place.current.following) main.scrollTop = main.scrollHeight;
    });
    observer.observe(main);
    observer.observe(main.firstElementChild!);
    return () => observer.disconnect();
  }, []);
  useLayoutEffect(() => {
    if (desk.busy) place.current.following = true;
  }, [desk.busy]);
  // What the reader was looking at stays in place when earlier entries come above it.
  const fromEnd = useRef(0);
  const showEarlier = (): void => {
    fromEnd.current = scroller.current!.scrollHeight - scroller.current!.scrollTop;
    setFirst(Math.max(0, first - PAGE));
  };
  useLayoutEffect(() => {
    scroller.current!.scrollTop = scroller.current!.scrollHeight - fromEnd.current;
  }, [first]);
  // What the reader opens must stay in sight.
  const onClick = ({ target }: MouseEvent): void => {
    if ((target as Element).closest('[aria-expanded="true"]')) place.current.following = false;
  };

  return (
    <main ref={scroller} tabIndex={0} onScroll={onScroll} onClick={onClick}>
      <div class="stack">
        <h1 class="screen-reader-only">{oneLine(state.title)}</h1>
        {first > 0 && (
          <LinkButton onClick={showEarlier}>Show {count(Math.min(first, PAGE), 'earlier item')}</LinkButton>
        )}
        {entries.slice(first).map((entry) => (
          <EntryView
            key={entry.id}
            entry={entry}
            growing={growing?.id === entry.id ? growing.text : undefined}
            isPlan={entry.kind === 'call' && state.plans.includes(entry.callId ?? '')}
          />
        ))}
        {desk.busy && !inCall && (
          <p class="line muted" aria-hidden="true">
            <Icon name="loading codicon-modifier-spin" />
            Working…
          </p>
        )}
        {!desk.busy && <Ending state={state} />}
        <p class="screen-reader-only" role="status">
          {announcement(state, last)}
        </p>
      </div>
    </main>
  );
}

/** A screen reader hears each call's progress, and an answer once it is whole. */
function announcement({ status }: TaskState, last: Entry | undefined): string {
  if (status === 'running' && last?.kind === 'call') return `${oneLine(last.name)}: ${CALL_LOOKS[last.status].word}`;
  const answer = status === 'done' && last?.kind === 'assistant' ? oneLine(last.text, 1000) : '';
  return `${TASK_LOOKS[status].word}. ${answer}`;
}

function EntryView({ entry, growing, isPlan }: { entry: Entry; growing?: GrowingText; isPlan: boolean }): VNode {
  return useMemo(() => {
    switch (entry.kind) {
      case 'call':
        return <Card card={entry} isPlan={isPlan} />;
      case 'assistant':
        return growing ? <Growing text={growing} /> : <Markdown text={entry.text} />;
      case 'notice':
        return (
          <p class="aside muted small">
            <Icon name="info" />
            <span class="prose">
              <Revealed text={entry.text} />
            </span>
          </p>
        );
      case 'user':
        return (
          <div class="request">
            <h2 class="screen-reader-only">You</h2>
            <p class="prose">
              <Revealed text={entry.text} />
            </p>
            {entry.attachments.map((name) => (
              <p class="line small" title={oneLine(name, 300)}>
                <Icon name="attach" />
                <span class="clipped">{oneLine(name)}</span>
              </p>
            ))}
          </div>
        );
    }
  }, [entry, growing, isPlan]);
}

function Growing({ text: { settled, open, rest } }: { text: GrowingText }): VNode {
  const done = useMemo(
    () => (
      <>
        {settled.map((tokens) => (
          <MarkdownBlocks tokens={tokens} />
        ))}
      </>
    ),
    [settled],
  );
  return (
    <div class="markdown">
      {done}
      <MarkdownBlocks tokens={open} />
      {rest && (
        <pre class={open.at(-1)?.type === 'fence' ? 'code rest' : 'rest'}>
          <Revealed text={rest} />
        </pre>
      )}
    </div>
  );
}

function Ending({ state: { status, failure } }: { state: TaskState }): VNode | null {
  if (status === 'done' || status === 'new') return null;
  if (status === 'running') return <Notice tone="info">This task is running in another window or a terminal.</Notice>;
  return (
    <div class="stack ending">
      {failure && status !== 'stopped' && status !== 'interrupted' ? (
        <FailureNotice tone={status === 'failed' ? 'error' : 'warning'} failure={failure} />
      ) : (
        <Notice tone="info">{oneLine(failure?.message ?? 'The task was interrupted.')}</Notice>
      )}
      <div class="row">
        <Button icon="debug-continue" onClick={() => send({ type: 'resume' })}>
          Resume
        </Button>
        {status === 'failed' && (
          <Button secondary onClick={() => send({ type: 'chooseModel' })}>
            Choose Model
          </Button>
        )}
      </div>
    </div>
  );
}
