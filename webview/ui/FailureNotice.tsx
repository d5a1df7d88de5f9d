import type { VNode } from 'preact';
import type { Failure } from '../../src/base/errors.ts';
import { Notice, type Tone } from './marks.tsx';
import { Revealed } from './Revealed.tsx';

export function FailureNotice({
  tone,
  failure,
}: {
  tone: Tone;
  failure: Pick<Failure, 'message' | 'suggestion'>;
}): VNode {
  return (
    <Notice tone={tone}>
      <p class="prose">
        <Revealed text={failure.message} />
      </p>
      {failure.suggestion && (
        <p class="prose muted">
          <Revealed text={failure.suggestion} />
        </p>
      )}
    </Notice>
  );
}
