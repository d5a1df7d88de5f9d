import type { VNode } from 'preact';
import type { Failure } from '../../src/base/errors.ts';
import { Notice, type Tone } from '../ui/marks.tsx';
import { Revealed } from '../ui/Revealed.tsx';

export function FailureNotice({ tone, failure }: { tone: Tone; failure: Failure }): VNode {
  return (
    <Notice tone={tone}>
      <p class="prose">
        <Revealed text={failure.message} />
      </p>
      <p class="prose muted">
        <Revealed text={failure.suggestion} />
      </p>
    </Notice>
  );
}
