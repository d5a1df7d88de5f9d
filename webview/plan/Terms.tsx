import type { VNode } from 'preact';
import { revealHidden } from '../../src/base/text.ts';
import type { PlanRequest, PlanTerms, ProposedTool } from '../../src/host/plans/types.ts';
import { describeLimits, describePath, STILL_ASKS } from '../../src/host/plans/words.ts';
import { Checkbox, TextArea, TextField } from '../ui/controls.tsx';
import { Point, Section, ToolDescription, warningPoint } from '../ui/panel/parts.tsx';
import { Revealed } from '../ui/Revealed.tsx';

const ICONS = { read: 'eye', paths: 'edit', open: 'warning' };

/** Terms as they are typed. */
export interface Draft {
  tools: string[];
  paths: string;
  calls: string;
  minutes: string;
}

export function draftOf({ tools, paths, calls, minutes }: PlanTerms): Draft {
  return { tools, paths: paths.join('\n'), calls: String(calls), minutes: String(minutes) };
}

/** What is no number becomes 0, which the host refuses with the range that it takes. */
export function termsOf({ tools, paths, calls, minutes }: Draft): PlanTerms {
  const lines = paths.split('\n').filter((line) => line.trim() !== '');
  const [most, longest] = [calls, minutes].map((text) => (/^\s*\d{1,9}\s*$/.test(text) ? Number(text) : 0));
  return { tools, paths: lines, calls: most!, minutes: longest! };
}

interface Props {
  request: PlanRequest;
  /** With a draft, each term can be edited. */
  draft?: Draft;
  onEdit: (draft: Draft) => void;
}

export function Terms({ request: { proposal, tools, warnings }, draft, onEdit }: Props): VNode {
  const tick = (from: Draft, name: string, on: boolean): void =>
    onEdit({ ...from, tools: proposal.tools.filter((other) => (other === name ? on : from.tools.includes(other))) });
  return (
    <>
      <Section title="Tools">
        <ul class="stack plan-tools">
          {tools.map((tool) => (
            <li>
              {draft ? (
                <Checkbox
                  label={revealHidden(`${tool.tool.name} on ${tool.server}`)}
                  checked={draft.tools.includes(tool.name)}
                  onChange={(on) => tick(draft, tool.name, on)}
                />
              ) : (
                <p>
                  <strong class="mono">
                    <Revealed text={tool.tool.name} />
                  </strong>{' '}
                  <span class="muted">
                    on <Revealed text={tool.server} />
                  </span>
                </p>
              )}
              <Meaning tool={tool} />
            </li>
          ))}
        </ul>
      </Section>
      <Section title="Paths">
        {draft ? (
          <>
            <TextArea
              label="Paths, one on each line"
              class="mono"
              rows={2}
              value={draft.paths}
              onInput={(paths) => onEdit({ ...draft, paths })}
            />
            <p class="muted">One file, folder or glob on each line.</p>
          </>
        ) : (
          <ul class="stack plan-paths">
            {proposal.paths.length === 0 && <li class="muted">None. A change that names a file asks.</li>}
            {proposal.paths.map((path) => (
              <li class="mono">
                <Revealed text={describePath(path)} />
              </li>
            ))}
          </ul>
        )}
        {warnings.length > 0 && <ul class="stack">{warnings.map(warningPoint)}</ul>}
      </Section>
      <Section title="Limits">
        {draft ? (
          <div class="row plan-limits">
            At most
            <TextField label="Calls" value={draft.calls} onInput={(calls) => onEdit({ ...draft, calls })} />
            calls in
            <TextField label="Minutes" value={draft.minutes} onInput={(minutes) => onEdit({ ...draft, minutes })} />
            minutes.
          </div>
        ) : (
          <p>
            At most <strong>{describeLimits(proposal)}</strong>.
          </p>
        )}
        <p class="muted">{STILL_ASKS}</p>
      </Section>
    </>
  );
}

function Meaning({ tool: { reach, meaning, warnings, runs, tool } }: { tool: ProposedTool }): VNode {
  return (
    <>
      <ul class="stack">
        <Point icon={ICONS[reach]} tone={reach === 'open' ? 'warning' : undefined} text={meaning} />
        {warnings.map(warningPoint)}
      </ul>
      {runs.length > 0 && (
        <pre class="code">
          <Revealed text={runs.join('\n')} />
        </pre>
      )}
      {runs.length === 0 && <ToolDescription text={tool.description} />}
    </>
  );
}
