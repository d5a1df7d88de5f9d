import type { VNode } from 'preact';
import { oneLine } from '../../src/base/text.ts';
import { IconButton, onEnter, TextArea } from '../ui/controls.tsx';
import { FailureNotice } from '../ui/FailureNotice.tsx';
import { Icon } from '../ui/marks.tsx';
import { send } from './host.ts';
import type { Desk } from './messages.ts';

interface Props {
  desk: Desk;
  draft: string;
  onDraft: (text: string) => void;
  followUp: boolean;
}

export function Composer({ desk, draft, onDraft, followUp }: Props): VNode {
  const { model, attachments, busy, failure } = desk;
  const sendable = !busy && (draft.trim() !== '' || attachments.some(({ kind }) => kind === 'prompt'));
  const submit = (): void => {
    if (sendable) send({ type: 'send', text: draft });
  };

  return (
    <>
      {failure && <FailureNotice tone="error" failure={failure} />}
      <div class="composer">
        {attachments.length > 0 && (
          <ul class="chips" aria-label="Attachments">
            {attachments.map(({ kind, label, detail }, index) => (
              <li class="chip" title={oneLine(detail, 300)}>
                <Icon name={kind === 'prompt' ? 'comment' : 'file'} />
                <span class="clipped">{oneLine(label)}</span>
                <IconButton
                  icon="close"
                  label={`Remove ${oneLine(label)}`}
                  onClick={() => send({ type: 'detach', index })}
                />
              </li>
            ))}
          </ul>
        )}
        <TextArea
          label="Message"
          placeholder={followUp ? 'Follow up' : 'Describe a task'}
          value={draft}
          onInput={onDraft}
          onKeyDown={onEnter(submit)}
        />
        <div class="line">
          <IconButton icon="attach" label="Attach Resource…" onClick={() => send({ type: 'attach' })} />
          <IconButton icon="comment" label="Use a Server's Prompt…" onClick={() => send({ type: 'usePrompt' })} />
          <button
            type="button"
            class="icon-button model"
            title="Choose Model…"
            aria-label={model && `${oneLine(model)}: Choose Model…`}
            onClick={() => send({ type: 'chooseModel' })}
          >
            <span class="clipped">{oneLine(model ?? 'Choose Model')}</span>
            <Icon name="chevron-down" />
          </button>
          <span class="spacer" />
          <IconButton
            icon={busy ? 'stop-circle' : 'send'}
            label={busy ? 'Stop' : 'Send (Enter)'}
            disabled={!busy && !sendable}
            // The second half of a double click would land on the opposite action.
            onClick={({ detail: clicks }) => clicks < 2 && (busy ? send({ type: 'stop' }) : submit())}
          />
        </div>
      </div>
    </>
  );
}
