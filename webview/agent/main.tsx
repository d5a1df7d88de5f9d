import { mount } from '../ui/mount.ts';
import type { VNode } from 'preact';
import { useLayoutEffect, useState } from 'preact/hooks';
import { savedState, saveState } from '../ui/channel.ts';
import { INPUTS, useRestingFocus } from '../ui/focus.ts';
import './agent.css';
import { Composer } from './Composer.tsx';
import { Conversation } from './Conversation.tsx';
import { listen } from './host.ts';
import type { Desk } from './messages.ts';
import { TaskSummary } from './TaskSummary.tsx';
import { applyEvent, type Transcript } from './transcript.ts';
import { Welcome } from './Welcome.tsx';

function App(): VNode | null {
  const [transcript, setTranscript] = useState<Transcript>({ entries: [] });
  const [desk, setDesk] = useState<Desk>();
  const [draft, setDraft] = useState(() => savedState<{ draft: string }>()?.draft ?? '');
  useRestingFocus(INPUTS, desk);

  useLayoutEffect(() => saveState({ draft }), [draft]);
  useLayoutEffect(() => {
    return listen((message) => {
      switch (message.type) {
        case 'open':
          return setTranscript({ state: message.state, entries: message.entries });
        case 'events':
          return setTranscript((current) => message.events.reduce(applyEvent, current));
        case 'desk':
          return setDesk(message.desk);
        case 'sent':
          return setDraft((text) => (text.startsWith(message.text) ? text.slice(message.text.length) : text));
        case 'focus':
          return document.querySelector<HTMLElement>(INPUTS)?.focus();
      }
    });
  }, []);

  if (!desk) return null;
  const { state, entries } = transcript;
  const begun = state && entries.length > 0;
  return (
    <>
      {begun ? <Conversation key={state.id} {...{ transcript, state, desk }} /> : <Welcome desk={desk} />}
      <footer class="stack">
        {begun && <TaskSummary state={state} folders={desk.folders} />}
        <Composer desk={desk} draft={draft} onDraft={setDraft} followUp={Boolean(begun)} />
      </footer>
    </>
  );
}

mount(<App />);
