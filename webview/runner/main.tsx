import { mount } from '../ui/mount.ts';
import type { VNode } from 'preact';
import { useLayoutEffect, useState } from 'preact/hooks';
import type { FieldError } from '../../src/base/errors.ts';
import type { Question, RunnerMessage, RunState, Subject } from '../messages.ts';
import { saveState } from '../ui/channel.ts';
import { showFirstError } from '../ui/form/SchemaForm.tsx';
import { listen, receiveCompletion } from './host.ts';
import { QuestionPage } from './QuestionPage.tsx';
import './runner.css';
import { RunnerPage } from './RunnerPage.tsx';

interface View {
  /** Goes up when the tab is reused, which starts the form afresh. */
  opened: number;
  subject?: Subject;
  args?: unknown;
  question?: Question;
  errors: FieldError[];
  state: RunState;
}

const EMPTY: View = { opened: 0, errors: [], state: { stage: 'idle' } };

function next(view: View, message: RunnerMessage): View {
  const { state } = view;
  switch (message.type) {
    case 'open':
      return { ...EMPTY, opened: view.opened + 1, subject: message.subject, args: message.args };
    case 'ask':
      return { ...EMPTY, question: message.question };
    case 'subject':
      return { ...view, subject: message.subject };
    case 'errors':
      return { ...view, errors: message.errors };
    case 'state':
      return { ...view, state: message.state };
    case 'undone':
      if (state.stage !== 'done' || !state.outcome.call) return view;
      return {
        ...view,
        state: { ...state, outcome: { ...state.outcome, call: { ...state.outcome.call, undone: true } } },
      };
    default:
      return view;
  }
}

function App(): VNode | null {
  const [view, setView] = useState(EMPTY);
  useLayoutEffect(
    () =>
      listen((message) => {
        if (message.type === 'completion') return receiveCompletion(message);
        if (message.type === 'open') {
          // The editor keeps this on disk for the next window, so it holds no arguments.
          const { kind, server, name } = message.subject;
          saveState({ version: 1, kind, server, name });
        }
        setView((current) => next(current, message));
        if (message.type === 'errors' && message.reveal) showFirstError();
      }),
    [],
  );
  const { opened, subject, args, question, errors, state } = view;
  if (question) return <QuestionPage question={question} errors={errors} />;
  return subject ? <RunnerPage key={opened} {...{ subject, args, errors, state }} /> : null;
}

mount(<App />);
