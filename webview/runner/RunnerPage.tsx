import type { VNode } from 'preact';
import { useCallback, useLayoutEffect, useMemo, useRef, useState } from 'preact/hooks';
import type { FieldError } from '../../src/base/errors.ts';
import { isObject } from '../../src/base/json.ts';
import { count } from '../../src/base/text.ts';
import type { RunState, Subject } from '../messages.ts';
import { Button, LinkButton } from '../ui/controls.tsx';
import { INPUTS, useRestingFocus } from '../ui/focus.ts';
import { SchemaForm, startingValue, useDraft } from '../ui/form/SchemaForm.tsx';
import { sameJson } from '../ui/form/values.ts';
import { Markdown } from '../ui/Markdown.tsx';
import { Badge, Icon, Notice } from '../ui/marks.tsx';
import { Revealed } from '../ui/Revealed.tsx';
import { RISKS } from '../ui/risks.ts';
import { requestCompletion, send } from './host.ts';
import { Result } from './Result.tsx';
import { useRecheck } from './useRecheck.ts';

const KINDS = {
  tool: { icon: 'tools', noun: 'Tool', action: 'Run' },
  prompt: { icon: 'comment', noun: 'Prompt', action: 'Get Prompt' },
  template: { icon: 'file-code', noun: 'Resource template', action: 'Open Resource' },
};
const MAX_DESCRIPTION = 100_000;

interface Props {
  subject: Subject;
  args: unknown;
  errors: FieldError[];
  state: RunState;
}

export function RunnerPage({ subject, args, errors, state }: Props): VNode {
  const { icon, noun, action } = KINDS[subject.kind];
  const fresh = useMemo(() => startingValue(subject.schema), [subject.schema]);
  const draft = useDraft(() => args ?? fresh);
  const [cleared, setCleared] = useState(0);
  const busy = state.stage === 'starting' || state.stage === 'approval' || state.stage === 'sent';
  const run = (): void => {
    if (!busy) draft.submit((value) => send({ type: 'run', args: value }));
  };
  useRecheck(draft, errors, (value) => send({ type: 'check', args: value }));
  // Elsewhere a focused field asks the server for suggestions, which would start it.
  const firstField = subject.kind === 'tool' ? INPUTS : undefined;
  useRestingFocus(state.stage === 'idle' ? firstField : '.result', state);

  const latest = useRef({ run, value: draft.value });
  latest.current = { run, value: draft.value };
  const first = useRef(draft.value);
  const edited = draft.value !== first.current;
  useLayoutEffect(() => {
    if (edited) send({ type: 'edited' });
  }, [edited]);
  useLayoutEffect(() => {
    const onKey = (event: KeyboardEvent): void => {
      if (event.key !== 'Enter' || !(event.ctrlKey || event.metaKey) || event.repeat) return;
      event.preventDefault();
      latest.current.run();
    };
    document.addEventListener('keydown', onKey);
    return () => document.removeEventListener('keydown', onKey);
  }, []);

  const complete = useCallback((name: string, text: string) => {
    const { value } = latest.current;
    const others = Object.entries(isObject(value) ? value : {}).filter(
      ([key, other]) => key !== name && typeof other === 'string',
    );
    return requestCompletion(name, text, Object.fromEntries(others) as Record<string, string>);
  }, []);
  const reset = (): void => {
    draft.set(fresh);
    setCleared(cleared + 1);
  };
  const problems = new Set([...errors, ...(draft.tried ? draft.unreadable : [])].map(({ path }) => path)).size;

  return (
    <main class="sheet">
      <header class="stack">
        <div>
          <h1>
            <Revealed text={subject.name} />
          </h1>
          <div class="row muted">
            <Icon name={icon} />
            <span>
              {noun} on{' '}
              <strong>
                <Revealed text={subject.server} />
              </strong>
              {subject.title && subject.title !== subject.name && (
                <>
                  {' '}
                  · <Revealed text={subject.title} />
                </>
              )}
            </span>
            {subject.risk && <Badge>{RISKS[subject.risk].text}</Badge>}
          </div>
        </div>
        {subject.description && <Markdown text={subject.description.slice(0, MAX_DESCRIPTION)} />}
        {subject.warnings.map((warning) => (
          <Notice tone="warning">
            <Revealed text={warning} />
          </Notice>
        ))}
      </header>
      <SchemaForm
        key={cleared}
        heading="Arguments"
        schema={subject.schema}
        draft={draft}
        errors={errors}
        complete={subject.kind === 'tool' ? undefined : complete}
      >
        {!sameJson(fresh, draft.value) && <LinkButton onClick={reset}>Reset</LinkButton>}
      </SchemaForm>
      <div class="row">
        <Button
          icon="play"
          title={`${action} (${navigator.userAgent.includes('Mac') ? '⌘' : 'Ctrl+'}Enter)`}
          disabled={busy}
          onClick={run}
        >
          {action}
        </Button>
        {busy && (
          <Button secondary onClick={() => send({ type: 'cancel' })}>
            Cancel
          </Button>
        )}
        {problems > 0 && (
          <span class="row">
            <Icon name="error" tone="error" />
            Fix {count(problems, 'field')} first.
          </span>
        )}
      </div>
      <Result state={state} />
    </main>
  );
}
