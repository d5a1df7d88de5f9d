import type { VNode } from 'preact';
import { hasHiddenCharacters, revealHidden } from '../../src/base/text.ts';

/** Text from a server or a model, with the characters that can't be seen spelled out and marked. */
export function Revealed({ text }: { text: string }): VNode {
  if (!hasHiddenCharacters(text)) return <>{text}</>;
  const parts = revealHidden(text).split(/((?:⟨U\+[0-9A-F]+⟩)+)/);
  return (
    <>
      {parts.map((part, index) =>
        index % 2 ? (
          <mark class="hidden-character" title="Hidden character">
            {part}
          </mark>
        ) : (
          part
        ),
      )}
    </>
  );
}
