import type { VNode } from 'preact';
import { count } from '../../src/base/text.ts';
import { LinkButton } from '../ui/controls.tsx';
import { Icon } from '../ui/marks.tsx';
import type { Snapshot } from './messages.ts';

export interface CountsProps {
  snapshot: Snapshot;
  paused: boolean;
  onFindings: () => void;
}

export function Counts({ snapshot, paused, onFindings }: CountsProps): VNode {
  const { filter, matched, total, flagged, dropped, unreadable } = snapshot;
  return (
    <div class="counts">
      {paused && <strong>Paused</strong>}
      {flagged > 0 && (
        <LinkButton title="Show the frames that have findings" onClick={onFindings}>
          <Icon name="warning" tone="warning" />
          {count(flagged, 'finding')}
        </LinkButton>
      )}
      {unreadable > 0 && (
        <span title="Lines that were cut off or are damaged">{count(unreadable, 'line')} skipped</span>
      )}
      {dropped > 0 && (
        <span title="Frames that did not fit in the space that postern.capture.maxSizeMB allows, or came too fast to be written">
          {dropped.toLocaleString('en-US')} dropped
        </span>
      )}
      {/* Announced only under a filter: otherwise each new frame would interrupt a screen reader. */}
      <span class="frame-count" aria-live={filter.trim() ? 'polite' : 'off'}>
        {filter.trim() && `${matched.toLocaleString('en-US')} of `}
        {count(total, 'frame')}
      </span>
    </div>
  );
}
