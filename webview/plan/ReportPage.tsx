import type { VNode } from 'preact';
import { count } from '../../src/base/text.ts';
import type { PlanReport } from '../../src/host/plans/types.ts';
import { comparisonOf, describeStep, standingOf, stepsOutside, summaryOf } from '../../src/host/plans/words.ts';
import { Button } from '../ui/controls.tsx';
import { Diff } from '../ui/diff/Diff.tsx';
import { CHANGES } from '../ui/fileChanges.ts';
import { Badge, Icon, Notice } from '../ui/marks.tsx';
import { Panel } from '../ui/panel/Panel.tsx';
import { Point, Quote, Section } from '../ui/panel/parts.tsx';
import { Revealed } from '../ui/Revealed.tsx';
import { send } from './host.ts';
import type { ShownChange } from './messages.ts';

const STEPS_SHOWN = 100;
const UNDO = {
  possible: '',
  done: 'All of it has been undone.',
  nothing: 'There is nothing to undo.',
  lost: "It can't be undone as a whole.",
};

export function ReportPage({ report, changes }: { report: PlanReport; changes: ShownChange[] }): VNode {
  const { plan, files, gaps, undo } = report;
  const outside = stepsOutside(report);
  const title = (
    <>
      What <Revealed text={plan.caller} /> promised, and did
    </>
  );
  const narrowed = plan.proposed ? ', as you narrowed it' : '';
  const byline = `Approved ${new Date(plan.approvedAt).toLocaleString()}${narrowed}. ${standingOf(plan)}`;
  const lead = (
    <>
      <Quote text={plan.goal} />
      <Notice tone={outside.length > 0 ? 'warning' : 'success'}>{summaryOf(report)}</Notice>
    </>
  );
  const footer = (
    <div class="row">
      <Button secondary icon="discard" disabled={undo !== 'possible'} onClick={() => send({ type: 'undo' })}>
        Undo All…
      </Button>
      {!plan.end && (
        <>
          <Button secondary icon="circle-slash" onClick={() => send({ type: 'revoke' })}>
            Revoke
          </Button>
          <Button secondary icon="refresh" onClick={() => send({ type: 'refresh' })}>
            Refresh
          </Button>
        </>
      )}
      <span class="muted" role="status">
        {UNDO[undo]}
      </span>
    </div>
  );
  return (
    <Panel {...{ title, byline, lead, footer }} footerLabel="Actions" step={`${undo} ${plan.end?.why}`}>
      <table class="plan-comparison">
        <thead>
          <tr>
            <td />
            <th scope="col">Promised</th>
            <th scope="col">Done</th>
          </tr>
        </thead>
        <tbody>
          {comparisonOf(report).map(({ name, promised, done }) => (
            <tr>
              {name ? <th scope="row">{name}</th> : <td />}
              <td>
                <Revealed text={promised} />
              </td>
              <td>{done}</td>
            </tr>
          ))}
        </tbody>
      </table>
      {outside.length > 0 && (
        <Section title="Beyond the plan">
          <ul class="stack">
            {outside.slice(0, STEPS_SHOWN).map((step) => (
              <Point
                icon={step.standing === 'allowed' ? 'warning' : 'circle-slash'}
                tone="warning"
                text={`${describeStep(step)}. `}
              >
                <span class="muted">
                  <Revealed text={step.why} />
                </span>
              </Point>
            ))}
            {outside.length > STEPS_SHOWN && <li>History has {count(outside.length - STEPS_SHOWN, 'more call')}.</li>}
          </ul>
        </Section>
      )}
      <Section title="Changes">
        {gaps.map((gap) => (
          <p class="muted prose">{gap}</p>
        ))}
        {files.length === 0 && <p class="muted">No file that a call named has changed.</p>}
        {changes.map(({ path, movedTo, kind, outside: stray, ...texts }, change) => (
          <Diff key={path} {...texts} onOpen={() => send({ type: 'openDiff', change })}>
            <Icon name={CHANGES[kind].icon} label={CHANGES[kind].done} />{' '}
            <Revealed text={movedTo ? `${path} → ${movedTo}` : path} /> {stray && <Badge>outside the plan</Badge>}
          </Diff>
        ))}
        {files.length > changes.length && (
          <p class="muted">
            For {count(files.length - changes.length, 'more file')}, run{' '}
            <code>postern plans {plan.id.slice(0, 8)}</code>.
          </p>
        )}
      </Section>
    </Panel>
  );
}
