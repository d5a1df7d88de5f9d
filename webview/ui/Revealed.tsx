import type { VNode } from 'preact';
import { hasHiddenCharacters, revealHidden } from '../../src/base/text.ts';

/** Binary data has too many to mark each. They are still spelled out. */
const MAX_PARTS = 2000;

/** Text from a server or a model, with the characters that can't be seen spelled out and marked. */
export function Revealed({ text }: { text: string }): VNode {
  if (!hasHiddenCharacters(text)) return <>{text}</>;
  const revealed = revealHidden(text);
  const parts = revealed.split(/((?:⟨U\+[0-9A-F]+⟩){1,1000})/, MAX_PARTS);
  if (parts.length === MAX_PARTS) return <>{revealed}</>;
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
