import type { VNode } from 'preact';
import { count } from '../../src/base/text.ts';
import type { PlanReport } from '../../src/host/plans/types.ts';
import { comparisonOf, describeStep, standingOf, stepsOutside, summaryOf } from '../../src/host/plans/words.ts';
import { Diff } from '../approval/Diff.tsx';
import { Button } from '../ui/controls.tsx';
import { Badge, Icon, Notice } from '../ui/marks.tsx';
import { Revealed } from '../ui/Revealed.tsx';
import { send } from './host.ts';
import type { ShownChange } from './messages.ts';

const STEPS_SHOWN = 100;
const KINDS = {
  create: { icon: 'diff-added', label: 'Created' },
  modify: { icon: 'diff-modified', label: 'Modified' },
  delete: { icon: 'diff-removed', label: 'Deleted' },
  move: { icon: 'diff-renamed', label: 'Moved' },
};
const UNDO = {
  possible: '',
  done: 'All of it has been undone.',
  nothing: 'There is nothing to undo.',
  lost: "It can't be undone as a whole.",
};

export function ReportPage({ report, changes }: { report: PlanReport; changes: ShownChange[] }): VNode {
  const { plan, files, gaps, undo } = report;
  const outside = stepsOutside(report);
  return (
    <div class="approval">
      <main class="scroller" tabIndex={0} aria-labelledby="heading">
        <div class="sheet">
          <header class="stack">
            <div>
              <h1 id="heading">
                What <Revealed text={plan.caller} /> promised, and did
              </h1>
              <p class="muted">
                Approved {new Date(plan.approvedAt).toLocaleString()}
                {plan.proposed ? ', as you narrowed it' : ''}. {standingOf(plan)}
              </p>
            </div>
            <blockquote class="quote prose reason" tabIndex={0}>
              <Revealed text={plan.goal} />
            </blockquote>
            <Notice tone={outside.length > 0 ? 'warning' : 'success'}>{summaryOf(report)}</Notice>
          </header>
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
            <section class="stack">
              <h2 class="row section-head">Beyond the plan</h2>
              <ul class="reasons">
                {outside.slice(0, STEPS_SHOWN).map((step) => (
                  <li>
                    <Icon name={step.standing === 'allowed' ? 'warning' : 'circle-slash'} tone="warning" />
                    <span>
                      {describeStep(step)}.{' '}
                      <span class="muted">
                        <Revealed text={step.why} />
                      </span>
                    </span>
                  </li>
                ))}
                {outside.length > STEPS_SHOWN && (
                  <li>History has {count(outside.length - STEPS_SHOWN, 'more call')}.</li>
                )}
              </ul>
            </section>
          )}
          <section class="stack">
            <h2 class="row section-head">Changes</h2>
            {gaps.map((gap) => (
              <p class="muted prose">{gap}</p>
            ))}
            {files.length === 0 && <p class="muted">No file that a call named has changed.</p>}
            {changes.map(({ path, movedTo, kind, outside: stray, ...texts }, change) => (
              <Diff key={path} {...texts} onOpen={() => send({ type: 'openDiff', change })}>
                <Icon name={KINDS[kind].icon} label={KINDS[kind].label} />{' '}
                <Revealed text={movedTo ? `${path} → ${movedTo}` : path} /> {stray && <Badge>outside the plan</Badge>}
              </Diff>
            ))}
            {files.length > changes.length && (
              <p class="muted">
                For {count(files.length - changes.length, 'more file')}, run{' '}
                <code>postern plans {plan.id.slice(0, 8)}</code>.
              </p>
            )}
          </section>
        </div>
      </main>
      <footer class="choices" aria-label="Actions">
        <div class="sheet">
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
        </div>
      </footer>
    </div>
  );
}
