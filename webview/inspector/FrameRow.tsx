import type { ComponentChild, VNode } from 'preact';
import { formatBytes, formatDuration, oneLine } from '../../src/base/text.ts';
import { clockTime, nameOf, statusOf } from '../../src/records/capture/labels.ts';
import { RULES } from '../../src/records/findings/rules.ts';
import { Icon } from '../ui/marks.tsx';
import type { GridColumn } from './columns.ts';
import { send } from './host.ts';
import type { Row } from './messages.ts';
import { type Span, Waterfall } from './Waterfall.tsx';

export interface FrameRowProps {
  row: Row;
  index: number;
  columns: GridColumn[];
  span: Span;
  /** The host's time, while pending requests are being timed. */
  now: number | undefined;
  isSelected: boolean;
  isRelated: boolean;
  isMarked: boolean;
  onClick: (event: MouseEvent) => void;
}

const EVENT_ICONS: Partial<Record<Row['kind'], string>> = {
  start: 'debug-start',
  exit: 'debug-stop',
  stderr: 'output',
  oauth: 'key',
  question: 'question',
  approval: 'shield',
  abandoned: 'circle-slash',
  dropped: 'ellipsis',
};

export function FrameRow(props: FrameRowProps): VNode {
  const { row, index } = props;
  const isMessage = row.kind === 'request' || row.kind === 'response' || row.kind === 'notification';
  // A server of an earlier era is expected to refuse the probe.
  const tone = row.method === 'server/discover' && row.status === 'error' ? undefined : row.status;
  const classes = [tone, !isMessage && 'event', props.isRelated && 'related', props.isMarked && 'marked'];
  return (
    <div
      id={`row-${index}`}
      class={`frame ${classes.filter(Boolean).join(' ')}`}
      role="row"
      aria-rowindex={index + 2}
      aria-selected={props.isSelected}
      onClick={props.onClick}
      onDblClick={() => send({ type: 'act', action: 'open', frame: row.frame })}
    >
      {props.columns.map(({ key }) => {
        const content = cell(key, props);
        return (
          <div key={key} class={key} role="gridcell" title={typeof content === 'string' ? content : undefined}>
            {content}
          </div>
        );
      })}
    </div>
  );
}

function cell(key: GridColumn['key'], { row, span, now }: FrameRowProps): ComponentChild {
  switch (key) {
    case 'time':
      return <time title={new Date(row.time).toDateString()}>{clockTime(row.time)}</time>;
    case 'dir':
      return <Direction row={row} />;
    case 'server':
      return row.side === 'agent' ? <i title="An agent's connection to the gateway">gateway</i> : oneLine(row.server);
    case 'caller':
      return oneLine(row.caller);
    case 'name':
      return <Name row={row} />;
    case 'id':
      return row.id;
    case 'status':
      return statusOf(row);
    case 'size':
      return row.size > 0 && formatBytes(row.size);
    case 'duration':
      return duration(row, now);
    case 'waterfall':
      return <Waterfall row={row} span={span} now={now} />;
    case 'preview':
      return row.preview;
  }
}

function duration({ kind, status, time, waitMs, durationMs }: Row, now: number | undefined): ComponentChild {
  const isWait = kind === 'question' || kind === 'approval';
  const ms = status === 'pending' && now !== undefined ? Math.max(0, now - time) : isWait ? waitMs : durationMs;
  if (ms === undefined) return undefined;
  return isWait ? <i title="Time spent waiting for approval">{formatDuration(ms)}</i> : formatDuration(ms);
}

function Direction({ row: { kind, dir, side } }: { row: Row }): VNode {
  const icon = EVENT_ICONS[kind];
  if (icon) return <Icon name={icon} />;
  return dir === 'out' ? (
    <Icon name="arrow-up" label={`Sent to the ${side}`} />
  ) : (
    <Icon name="arrow-down" label={`Received from the ${side}`} />
  );
}

function Name({ row }: { row: Row }): VNode {
  const { frame, findings, repeats, expanded } = row;
  const [worst] = [...findings.filter(({ severity }) => severity === 'error'), ...findings];
  const name = oneLine(nameOf(row));
  return (
    <>
      {worst && <Icon name={worst.severity} tone={worst.severity} label={RULES[worst.rule].title} />}
      {(row.kind === 'response' || (row.kind === 'approval' && row.partner !== undefined)) && <Icon name="indent" />}
      <span class="label" title={`${name} (${row.kind})`}>
        {name}
      </span>
      {repeats !== undefined && repeats > 1 && (
        <button
          type="button"
          class="badge"
          tabIndex={-1}
          aria-expanded={expanded === true}
          title={expanded ? 'Fold these repeats' : 'Show these repeats'}
          onDblClick={(event) => event.stopPropagation()}
          onClick={(event) => {
            event.stopPropagation();
            send({ type: 'toggle', frame });
          }}
        >
          <Icon name={expanded ? 'chevron-down' : 'chevron-right'} />×{repeats.toLocaleString('en-US')}
        </button>
      )}
    </>
  );
}
