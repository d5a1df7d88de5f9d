import type { ComponentChildren, VNode } from 'preact';
import { useMemo, useState } from 'preact/hooks';
import { count } from '../../../src/base/text.ts';
import { IconButton, LinkButton } from '../controls.tsx';
import { Revealed } from '../Revealed.tsx';
import './diff.css';
import { changedWords, type DiffLine, diffLines } from './diffLines.ts';
import { LongText } from '../LongText.tsx';

const FIRST_LINES = 300;
const SIGNS = { added: '+', removed: '−', same: ' ' };

interface Props {
  /** What is compared. */
  children: ComponentChildren;
  before?: string;
  after?: string;
  /** Why there are no texts to compare. */
  note?: string;
  onOpen: () => void;
}

export function Diff({ children, before, after, note, onOpen }: Props): VNode {
  const comparable = before !== undefined || after !== undefined;
  const { lines, added, removed } = useMemo(() => diffLines(before ?? '', after ?? ''), [before, after]);
  const [shown, setShown] = useState(FIRST_LINES);
  return (
    <div class="diff">
      <div class="diff-head">
        <span class="spacer">{children}</span>
        {added + removed > 0 && (
          <span class="muted counts">
            +{added} −{removed}
          </span>
        )}
        {comparable && <IconButton icon="diff" label="Open in the diff editor" onClick={onOpen} />}
      </div>
      {note && (
        <p class="diff-remark prose">
          <Revealed text={note} />
        </p>
      )}
      {comparable && lines.length === 0 && (
        <p class="diff-remark muted">{before ? 'The content stays as it is.' : 'The file is empty.'}</p>
      )}
      {lines.slice(0, shown).map((line) => (
        <Line line={line} />
      ))}
      {lines.length > shown && (
        <p class="diff-remark">
          <LinkButton icon="unfold" onClick={() => setShown(shown * 5)}>
            Show more ({count(lines.length - shown, 'line')} left)
          </LinkButton>
        </p>
      )}
    </div>
  );
}

function Line({ line }: { line: DiffLine }): VNode {
  return useMemo(() => {
    if (line.kind === 'gap' || line.kind === 'note') return <div class={`diff-${line.kind} muted`}>{line.text}</div>;
    return (
      <div class={`diff-line ${line.kind}`}>
        <span class="number" aria-hidden="true">
          {line.before}
        </span>
        <span class="number" aria-hidden="true">
          {line.after}
        </span>
        <span class="sign">{SIGNS[line.kind]}</span>
        <span class="text">
          {changedWords(line).map(({ text, changed }) =>
            changed ? (
              <span class="word">
                <Revealed text={text} />
              </span>
            ) : (
              <LongText text={text} />
            ),
          )}
        </span>
      </div>
    );
  }, [line]);
}
