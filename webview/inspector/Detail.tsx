import type { VNode } from 'preact';
import { useMemo, useState } from 'preact/hooks';
import { formatBytes, formatDuration, oneLine } from '../../src/base/text.ts';
import type { FrameDetail } from '../../src/records/capture/detail.ts';
import { clockTime, nameOf, statusOf } from '../../src/records/capture/labels.ts';
import { type Finding, RULES, SPECIFICATION } from '../../src/records/findings/rules.ts';
import { IconButton, LinkButton, Tabs } from '../ui/controls.tsx';
import { parseExact } from '../ui/exactJson.ts';
import { JsonTree } from '../ui/JsonTree.tsx';
import { Notice } from '../ui/marks.tsx';
import { Revealed } from '../ui/Revealed.tsx';
import './detail.css';
import { send } from './host.ts';
import type { FrameAction } from './messages.ts';
import { HexBytes, RawBytes } from './WireBytes.tsx';

const SHOWN_CHARACTERS = 20_000;
const PARTNERS: Record<string, string> = { request: 'Response', question: 'Answer', approval: 'Question' };

export interface DetailProps {
  detail: FrameDetail;
  /** The frame that was selected for comparing. */
  marked: number | undefined;
  onMark: (frame: number | undefined) => void;
  onShow: (frame: number) => void;
  onFilter: (filter: string) => void;
  onClose: () => void;
}

export function Detail(props: DetailProps): VNode {
  const { detail, marked, onMark } = props;
  const { summary, wire, http } = detail;
  const { frame } = summary;
  const [wanted, setWanted] = useState('Content');
  const tabs = [
    ...(summary.kind === 'http' && http ? [] : ['Content']),
    ...(wire ? ['Raw', 'Hex'] : []),
    ...(http ? ['Headers'] : []),
  ];
  const tab = tabs.includes(wanted) ? wanted : (tabs[0] ?? '');
  const action = (name: FrameAction, icon: string, label: string): VNode => (
    <IconButton icon={icon} label={label} onClick={() => send({ type: 'act', action: name, frame })} />
  );
  const comparing = marked !== undefined && marked !== frame;
  const compare = (): void => {
    if (comparing) send({ type: 'compare', first: marked, second: frame });
    onMark(marked === undefined ? frame : undefined);
  };

  return (
    <section class="detail" aria-label="Selected frame">
      <div class="detail-bar">
        <Tabs label="Views of the frame" tabs={tabs} selected={tab} onSelect={setWanted} />
        <span class="spacer" />
        {detail.isCall && action('replay', 'debug-restart', 'Replay')}
        {detail.isCall && action('edit', 'edit', 'Edit and Replay')}
        {detail.isCall && action('save', 'save', 'Save Call')}
        {detail.isCall && action('copyCommand', 'terminal', 'Copy as Command')}
        {action('copyJson', 'copy', detail.isJson ? 'Copy as JSON' : 'Copy as Text')}
        <IconButton
          icon="diff"
          label={comparing ? 'Compare with Selected' : 'Select for Compare'}
          pressed={marked !== undefined}
          onClick={compare}
        />
        {action('open', 'go-to-file', 'Open in Editor')}
        <IconButton icon="close" label="Close" onClick={props.onClose} />
      </div>
      <div key={frame} class="detail-body stack" role="tabpanel" aria-label={tab} tabIndex={0}>
        <Facts {...props} />
        {summary.findings.map((finding) => (
          <FindingNotice finding={finding} />
        ))}
        {tab === 'Content' && <Content detail={detail} />}
        {tab === 'Raw' && wire && <RawBytes wire={wire} />}
        {tab === 'Hex' && wire && <HexBytes wire={wire} />}
        {tab === 'Headers' && http && <Headers http={http} isOwn={http.frame === frame} />}
      </div>
    </section>
  );
}

function Facts({ detail: { summary, masked }, onShow, onFilter }: DetailProps): VNode {
  const { kind, side, dir, server, caller, size, durationMs, waitMs, partner, call, trace } = summary;
  const peer = side === 'agent' ? caller : server;
  const facts = [
    clockTime(summary.time),
    `${{ in: 'from ', out: 'to ', '': '' }[dir]}${peer}`,
    side === 'server' && caller && `for ${caller}`,
    statusOf(summary),
    size > 0 && formatBytes(size),
    durationMs !== undefined && formatDuration(durationMs),
    waitMs !== undefined && `${formatDuration(waitMs)} waiting for approval`,
    masked && 'secrets masked',
  ];
  return (
    <div class="facts">
      <h2>{oneLine(nameOf(summary))}</h2>
      {partner !== undefined && <LinkButton onClick={() => onShow(partner)}>{PARTNERS[kind] ?? 'Request'}</LinkButton>}
      {call !== undefined && (
        <LinkButton title="Show only the frames of this call" onClick={() => onFilter(`call:${call} `)}>
          Call
        </LinkButton>
      )}
      {trace !== undefined && (
        <LinkButton title="Show only the frames of this trace" onClick={() => onFilter(`trace:${trace} `)}>
          Trace
        </LinkButton>
      )}
      <p class="muted">{facts.map((fact) => fact && <span>{oneLine(fact)}</span>)}</p>
    </div>
  );
}

function FindingNotice({ finding: { rule, severity, message, suggestion } }: { finding: Finding }): VNode {
  return (
    <Notice tone={severity}>
      <strong>{RULES[rule].title}.</strong> {message}
      <p>
        {suggestion} <a href={SPECIFICATION + RULES[rule].spec}>Specification</a>
      </p>
    </Notice>
  );
}

function Content({ detail: { summary, text, isJson, shortened } }: { detail: FrameDetail }): VNode {
  const value = useMemo(() => (isJson ? parseExact(text.trim()) : undefined), [text, isJson]);
  return (
    <>
      {(shortened || (!isJson && text.length > SHOWN_CHARACTERS)) && (
        <p class="muted">
          Shortened from {formatBytes(summary.size)}.{' '}
          <LinkButton onClick={() => send({ type: 'act', action: 'open', frame: summary.frame })}>
            Open all of it in an editor
          </LinkButton>
        </p>
      )}
      {isJson ? (
        <JsonTree value={value} label="Content of the frame" />
      ) : (
        <pre>
          <Revealed text={text.slice(0, SHOWN_CHARACTERS)} />
        </pre>
      )}
    </>
  );
}

function Headers({ http, isOwn }: { http: NonNullable<FrameDetail['http']>; isOwn: boolean }): VNode {
  return (
    <>
      <p>
        {!isOwn && <span class="muted">Nearest HTTP exchange: </span>}
        <code>{oneLine(http.line, 2000)}</code>
      </p>
      <dl class="headers mono">
        {http.headers.map(([name, value]) => (
          <>
            <dt>{oneLine(name)}</dt>
            <dd>
              <Revealed text={value} />
            </dd>
          </>
        ))}
      </dl>
    </>
  );
}
