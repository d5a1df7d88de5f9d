import type { VNode } from 'preact';
import { useState } from 'preact/hooks';
import { count } from '../../src/base/text.ts';
import { LinkButton } from './controls.tsx';
import { Revealed } from './Revealed.tsx';

/** Above any command or query that a shell or a person would take, and below what stalls the page. */
const FIRST_CHARACTERS = 200_000;

export function LongText({ text }: { text: string }): VNode {
  const [shown, setShown] = useState(FIRST_CHARACTERS);
  return (
    <>
      <Revealed text={text.slice(0, shown)} />
      {text.length > shown && (
        <LinkButton icon="unfold" onClick={() => setShown(shown * 5)}>
          Show more ({count(text.length - shown, 'character')} left)
        </LinkButton>
      )}
    </>
  );
}
