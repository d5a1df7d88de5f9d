import type { VNode } from 'preact';
import { count, formatBytes, formatDuration, oneLine } from '../../src/base/text.ts';
import { LATENCY_BOUNDS_MS } from '../../src/records/capture/labels.ts';
import { asValue } from '../../src/records/capture/query.ts';
import type { ToolFigures } from '../../src/records/capture/toolFigures.ts';
import { LinkButton } from '../ui/controls.tsx';
import './figures.css';

const SHOWN_TOOLS = 200;
const AXIS = ['1 ms', '10', '100', '1 s', '10 s'];

const number = (amount: number): string => amount.toLocaleString('en-US');

export function Figures({ figures, onPick }: { figures: ToolFigures[]; onPick: (filter: string) => void }): VNode {
  if (figures.length === 0) return <p class="empty">No tool was called in the frames that are listed.</p>;
  return (
    <div class="figures">
      <table aria-label="Figures for each tool">
        <thead>
          <tr>
            <th class="text">Tool</th>
            <th class="text">Server</th>
            <th>Calls</th>
            <th>Errors</th>
            <th>p50</th>
            <th>p99</th>
            <th>Bytes</th>
            <th title="An estimate, of the text in the results">Tokens</th>
            <th class="text">
              <span class="screen-reader-only">Latency</span>
              <div class="axis" aria-hidden="true" title="Latency">
                {AXIS.map((label) => (
                  <span>{label}</span>
                ))}
              </div>
            </th>
          </tr>
        </thead>
        <tbody>
          {figures.slice(0, SHOWN_TOOLS).map(({ server, tool, calls, errors, p50, p99, bytes, tokens, latencies }) => (
            <tr key={`${server}\0${tool}`}>
              <td class="text">
                <LinkButton
                  title="Show its frames"
                  onClick={() => onPick(`server:${asValue(server)} tool:${asValue(tool)} `)}
                >
                  {oneLine(tool, 60) || '(no name)'}
                </LinkButton>
              </td>
              <td class="text">{oneLine(server, 40)}</td>
              <td>{number(calls)}</td>
              <td class={errors > 0 ? 'failed' : ''}>{number(errors)}</td>
              <td>{p50 !== undefined && formatDuration(p50)}</td>
              <td>{p99 !== undefined && formatDuration(p99)}</td>
              <td>{formatBytes(bytes)}</td>
              <td>{tokens > 0 ? `~${number(tokens)}` : 0}</td>
              <td>
                <LatencyChart latencies={latencies} />
              </td>
            </tr>
          ))}
        </tbody>
      </table>
      {figures.length > SHOWN_TOOLS && (
        <p class="empty">And {count(figures.length - SHOWN_TOOLS, 'more tool')}. Filter to see them.</p>
      )}
    </div>
  );
}

function LatencyChart({ latencies }: { latencies: number[] }): VNode {
  const most = Math.max(1, ...latencies);
  const labels = latencies.map((calls, bar) => {
    const bound = LATENCY_BOUNDS_MS[bar];
    const range =
      bound === undefined
        ? `over ${formatDuration(LATENCY_BOUNDS_MS[bar - 1] ?? 0)}`
        : `up to ${formatDuration(bound)}`;
    return calls > 0 ? `${count(calls, 'call')} ${range}` : undefined;
  });
  return (
    <div class="latencies" role="img" aria-label={labels.filter(Boolean).join(', ') || 'No answers'}>
      {latencies.map((calls, bar) => (
        <div title={labels[bar]} style={{ height: calls > 0 ? `max(2px, ${(100 * calls) / most}%)` : '0' }} />
      ))}
    </div>
  );
}
