import type { VNode } from 'preact';
import { useState } from 'preact/hooks';
import type { CheckOutcome, TaskState } from '../../src/agent/types.ts';
import { count, oneLine } from '../../src/base/text.ts';
import { LinkButton } from '../ui/controls.tsx';
import { CHANGES } from '../ui/fileChanges.ts';
import { Icon } from '../ui/marks.tsx';
import { send } from './host.ts';

const MAX_FILES = 100;

const compact = new Intl.NumberFormat('en-US', { notation: 'compact' });

/** The task's state in one line, which opens into its files, checks and use of the model. */
export function TaskSummary({ state, folders }: { state: TaskState; folders: string[] }): VNode {
  const [open, setOpen] = useState(false);
  const { filesChanged: files, checks, steps, stepsLeft, usage, plans, status } = state;
  const about = usage.estimated ? '~' : '';
  const parts = [
    files.length > 0 && `${count(files.length, 'file')} changed`,
    checks.length > 0 && verdictOf(checks),
    count(steps, 'step'),
    `${about}${compact.format(usage.inputTokens + usage.outputTokens)} tokens`,
  ];
  const root = folders.length === 1 ? folders[0]! : undefined;
  const short = (path: string): string =>
    root && path.startsWith(root) && /[\\/]/.test(path.charAt(root.length)) ? path.slice(root.length + 1) : path;

  return (
    <section class="summary small" aria-label="Task state">
      <button type="button" class="line item" aria-expanded={open} onClick={() => setOpen(!open)}>
        <Icon name={open ? 'chevron-down' : 'chevron-right'} />
        <span>{parts.filter(Boolean).join(' · ')}</span>
      </button>
      {open && (
        <div class="facts">
          {files.slice(0, MAX_FILES).map(({ path, kind }) => (
            <button
              type="button"
              class="line item"
              title={oneLine(path, 300)}
              disabled={kind === 'delete' || kind === 'move'}
              onClick={() => send({ type: 'openFile', path })}
            >
              <Icon name={CHANGES[kind].icon} label={CHANGES[kind].done} />
              <span class="clipped">{oneLine(short(path))}</span>
            </button>
          ))}
          {files.length > MAX_FILES && <p class="muted">and {count(files.length - MAX_FILES, 'more file')}</p>}
          {checks.map(({ name, passed, summary, failures, stale }) => (
            <p class="aside">
              <Icon
                name={passed ? 'pass' : 'error'}
                tone={passed ? 'success' : 'error'}
                label={passed ? 'Passed' : 'Failed'}
              />
              <span class="prose">
                {oneLine(name)} <span class="muted">{oneLine(summary, 200)}</span>
                {stale && ' Files have changed since.'}
                {failures.map((failure) => `\n${oneLine(failure)}`)}
              </span>
            </p>
          ))}
          <p class="muted">
            {status === 'running' && `${count(stepsLeft, 'step')} left. `}
            Sent {about}
            {count(usage.inputTokens, 'token')}, received {about}
            {usage.outputTokens.toLocaleString('en-US')}.
            {usage.windowTokens > 0 &&
              ` The context is ${Math.round((100 * usage.contextTokens) / usage.windowTokens)}% full.`}
          </p>
          <p class="row links">
            {plans.length > 0 && (
              <LinkButton onClick={() => send({ type: 'showPlan', id: plans.at(-1)! })}>Show plan</LinkButton>
            )}
            <LinkButton onClick={() => send({ type: 'showCalls' })}>Show calls</LinkButton>
            <LinkButton onClick={() => send({ type: 'showFrames' })}>Show frames</LinkButton>
          </p>
        </div>
      )}
    </section>
  );
}

function verdictOf(checks: CheckOutcome[]): string {
  const failed = checks.filter(({ passed }) => !passed).length;
  const verdict = failed > 0 ? `${count(failed, 'check')} failed` : `${count(checks.length, 'check')} passed`;
  return checks.some(({ stale }) => stale) ? `${verdict} earlier` : verdict;
}
