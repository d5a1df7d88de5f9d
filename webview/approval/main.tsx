import { mount } from '../ui/mount.ts';
import type { VNode } from 'preact';
import { useLayoutEffect, useState } from 'preact/hooks';
import { oneLine } from '../../src/base/text.ts';
import type { ApprovalMessage, QueueView } from '../messages.ts';
import { IconButton, Select } from '../ui/controls.tsx';
import { EmptyPanel } from '../ui/panel/Panel.tsx';
import './approval.css';
import { listen, send } from './host.ts';
import { RequestPage } from './RequestPage.tsx';

const FATES = {
  allowed: { icon: 'pass', text: 'was allowed.' },
  denied: { icon: 'circle-slash', text: 'was denied.' },
  edited: { icon: 'edit', text: 'is being checked with your edits…' },
  withdrawn: { icon: 'history', text: 'no longer waits for an answer.' },
  expired: { icon: 'watch', text: 'got no answer in time, so it was not run.' },
};

function App(): VNode | null {
  const [shown, setShown] = useState<ApprovalMessage & { type: 'request' }>();
  const [queue, setQueue] = useState<QueueView>();
  useLayoutEffect(
    () => listen((message) => (message.type === 'request' ? setShown(message) : setQueue(message.queue))),
    [],
  );
  if (!queue) return null;
  if (!queue.current) return <Empty last={queue.last} />;
  return (
    <>
      <Queue queue={queue} />
      {shown?.request.id === queue.current && (
        <RequestPage key={queue.current} request={shown.request} labels={shown.labels} queue={queue} />
      )}
    </>
  );
}

function Queue({ queue: { waiting, current } }: { queue: QueueView }): VNode | null {
  if (waiting.length < 2) return null;
  const index = waiting.findIndex(({ id }) => id === current);
  const select = (at: number): void => send({ type: 'select', id: waiting.at(at % waiting.length)?.id ?? '' });
  const options = waiting.map(({ tool, server, caller, target }) =>
    [`${oneLine(tool, 40)} on ${oneLine(server, 30)}`, oneLine(target ?? '', 50), oneLine(caller, 30)]
      .filter(Boolean)
      .join(' · '),
  );
  return (
    <nav class="queue" aria-label="Waiting calls">
      <div class="sheet">
        <span role="status">
          {index + 1} of {waiting.length} waiting
        </span>
        <Select label="Call to show" options={options} selected={index} onSelect={select} />
        <IconButton icon="chevron-left" label="Previous call" onClick={() => select(index - 1)} />
        <IconButton icon="chevron-right" label="Next call" onClick={() => select(index + 1)} />
      </div>
    </nav>
  );
}

function Empty({ last }: Pick<QueueView, 'last'>): VNode {
  if (!last) return <EmptyPanel icon="shield">No call is waiting.</EmptyPanel>;
  const { icon, text } = FATES[last.fate];
  return <EmptyPanel icon={icon}>{`${oneLine(last.tool)} ${text}`}</EmptyPanel>;
}

mount(<App />);
