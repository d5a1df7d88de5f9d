import type { VNode } from 'preact';
import { useMemo } from 'preact/hooks';
import { count, hasHiddenCharacters } from '../../src/base/text.ts';
import { changeLine, diffTool } from '../../src/doctor/diff/tool.ts';
import type { ApprovalRequest, ToolChange } from '../../src/host/types.ts';
import { Diff } from '../ui/diff/Diff.tsx';
import { CHANGES } from '../ui/fileChanges.ts';
import { LongText } from '../ui/LongText.tsx';
import { Icon, Notice } from '../ui/marks.tsx';
import { Point, Section, warningPoint } from '../ui/panel/parts.tsx';
import { Revealed } from '../ui/Revealed.tsx';
import { argumentRows } from './argumentRows.ts';
import { definitionTexts } from './definition.ts';
import { send } from './host.ts';

const MEANINGS_SHOWN = 8;
const ORIGINS = { user: 'Your rule', workspace: 'A rule of this workspace', window: 'A rule of this window' };

export function Reasons({ request }: { request: ApprovalRequest }): VNode {
  const { risks, rule, noUndo } = request;
  return (
    <ul class="stack" aria-label="Why this call asks">
      {risks.map(warningPoint)}
      {rule && (
        <Point icon="law" text={`${ORIGINS[rule.origin]}: ${rule.summary}`}>
          {rule.file && (
            <span class="muted">
              {' '}
              (<Revealed text={rule.file} />
              {rule.line && `:${rule.line}`})
            </span>
          )}
        </Point>
      )}
      {noUndo && <Point icon="circle-slash" tone="warning" text={noUndo} />}
    </ul>
  );
}

export function DefinitionChange({ request: { id, toolChange, runs } }: { request: ApprovalRequest }): VNode | null {
  if (!toolChange) return null;
  const note = runs?.length
    ? 'Each call asks until you accept it.'
    : `Agents are not offered ${toolChange.before ? 'it' : 'its description'} until you accept it.`;
  return (
    <Section title={toolChange.before ? 'This tool has changed' : 'This tool is new'} note={note}>
      {toolChange.before && <Meaning before={toolChange.before} after={toolChange.after} />}
      <Diff {...definitionTexts(toolChange)} onOpen={() => send({ type: 'openDefinitionDiff', id })}>
        <Icon name="tools" /> {toolChange.before ? 'Its definition, against the one you accepted' : 'Its definition'}
      </Diff>
    </Section>
  );
}

function Meaning({ before, after }: Required<Pick<ToolChange, 'before' | 'after'>>): VNode {
  const changes = useMemo(() => diffTool(before, after), [before, after]);
  return (
    <ul class="stack" aria-label="What the change means">
      {changes
        .slice(0, MEANINGS_SHOWN)
        .map((one) => (one.breaking ? warningPoint(changeLine(one)) : <Point icon="info" text={changeLine(one)} />))}
      {changes.length > MEANINGS_SHOWN && (
        <li class="muted">{count(changes.length - MEANINGS_SHOWN, 'more change')}</li>
      )}
    </ul>
  );
}

export function Command({ request: { runs } }: { request: ApprovalRequest }): VNode | null {
  if (!runs?.length) return null;
  return (
    <Section title="Command">
      <pre class="code">
        <LongText text={runs.join('\n')} />
      </pre>
    </Section>
  );
}

export function Changes({
  request: { id, changes },
  labels,
}: {
  request: ApprovalRequest;
  labels: Record<string, string>;
}): VNode | null {
  if (changes.length === 0) return null;
  const file = (path: string): VNode => (
    <strong title={path}>
      <Revealed text={labels[path] ?? path} />
    </strong>
  );
  return (
    <Section title="Predicted changes" note="Worked out from the arguments. The server may do otherwise.">
      {changes.map(({ kind, path, movedTo, before, after, note }, change) => {
        // A missing side means "no file" only for a file that is made or deleted. Otherwise it is not known.
        const known = (before !== undefined || kind === 'create') && (after !== undefined || kind === 'delete');
        return (
          <Diff {...(known && { before, after })} note={note} onOpen={() => send({ type: 'openDiff', id, change })}>
            <Icon name={CHANGES[kind].icon} /> {CHANGES[kind].verb} {file(path)}
            {movedTo && <> to {file(movedTo)}</>}
          </Diff>
        );
      })}
    </Section>
  );
}

export function Arguments({ request: { args } }: { request: ApprovalRequest }): VNode {
  const rows = argumentRows(args);
  const hidden = rows.some(({ name, text }) => hasHiddenCharacters(name) || hasHiddenCharacters(text));
  return (
    <Section title="Arguments">
      {hidden && (
        <Notice tone="warning">
          The arguments hold characters that can't be seen. They are spelled out and marked below.
        </Notice>
      )}
      {rows.length === 0 ? (
        <p class="muted">None.</p>
      ) : (
        <dl class="arguments">
          {rows.map(({ name, text, literal }) => {
            const lines = text.replace(/\n$/, '').split('\n').length;
            return (
              <div>
                <dt>
                  <Revealed text={name} />
                  {lines > 1 && <span class="muted">{count(lines, 'line')}</span>}
                </dt>
                <dd>
                  <pre class={literal ? 'code' : 'code json'}>
                    <LongText text={text} />
                  </pre>
                </dd>
              </div>
            );
          })}
        </dl>
      )}
    </Section>
  );
}
