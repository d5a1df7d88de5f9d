import type { VNode } from 'preact';
import { useMemo } from 'preact/hooks';
import { count, hasHiddenCharacters } from '../../src/base/text.ts';
import { changeLine, diffTool } from '../../src/doctor/diff/tool.ts';
import type { ApprovalRequest, ToolChange } from '../../src/host/types.ts';
import type { FileChange } from '../../src/records/types.ts';
import { Icon, Notice } from '../ui/marks.tsx';
import { Revealed } from '../ui/Revealed.tsx';
import { argumentRows } from './argumentRows.ts';
import { definitionTexts } from './definition.ts';
import { Diff } from './Diff.tsx';
import { send } from './host.ts';
import { LongText } from './LongText.tsx';

const CHANGES: Record<FileChange['kind'], { verb: string; icon: string }> = {
  create: { verb: 'Create', icon: 'diff-added' },
  modify: { verb: 'Change', icon: 'diff-modified' },
  delete: { verb: 'Delete', icon: 'diff-removed' },
  move: { verb: 'Move', icon: 'diff-renamed' },
};
const MEANINGS_SHOWN = 8;
const ORIGINS = { user: 'Your rule', workspace: 'A rule of this workspace', window: 'A rule of this window' };

export function Reasons({ request }: { request: ApprovalRequest }): VNode {
  const { risks, rule, noUndo } = request;
  return (
    <ul class="reasons" aria-label="Why this call asks">
      {risks.map((risk) => (
        <li>
          <Icon name="warning" tone="warning" />
          <span>
            <Revealed text={risk} />
          </span>
        </li>
      ))}
      {rule && (
        <li>
          <Icon name="law" />
          <span>
            {ORIGINS[rule.origin]}: <Revealed text={rule.summary} />
            {rule.file && (
              <span class="muted">
                {' '}
                (<Revealed text={rule.file} />
                {rule.line && `:${rule.line}`})
              </span>
            )}
          </span>
        </li>
      )}
      {noUndo && (
        <li>
          <Icon name="circle-slash" tone="warning" />
          <span>
            <Revealed text={noUndo} />
          </span>
        </li>
      )}
    </ul>
  );
}

export function DefinitionChange({ request: { id, toolChange, runs } }: { request: ApprovalRequest }): VNode | null {
  if (!toolChange) return null;
  return (
    <section class="stack" aria-label="Changed definition">
      <div class="row section-head">
        <h2>{toolChange.before ? 'This tool has changed' : 'This tool is new'}</h2>
        <span class="muted">
          {runs?.length
            ? 'Each call asks until you accept it.'
            : `Agents are not offered ${toolChange.before ? 'it' : 'its description'} until you accept it.`}
        </span>
      </div>
      {toolChange.before && <Meaning before={toolChange.before} after={toolChange.after} />}
      <Diff {...definitionTexts(toolChange)} onOpen={() => send({ type: 'openDefinitionDiff', id })}>
        <Icon name="tools" /> {toolChange.before ? 'Its definition, against the one you accepted' : 'Its definition'}
      </Diff>
    </section>
  );
}

function Meaning({ before, after }: Required<Pick<ToolChange, 'before' | 'after'>>): VNode {
  const changes = useMemo(() => diffTool(before, after), [before, after]);
  return (
    <ul class="reasons" aria-label="What the change means">
      {changes.slice(0, MEANINGS_SHOWN).map((one) => (
        <li>
          {one.breaking ? <Icon name="warning" tone="warning" /> : <Icon name="info" />}
          <span>
            <Revealed text={changeLine(one)} />
          </span>
        </li>
      ))}
      {changes.length > MEANINGS_SHOWN && (
        <li class="muted">{count(changes.length - MEANINGS_SHOWN, 'more change')}</li>
      )}
    </ul>
  );
}

export function Command({ request: { runs } }: { request: ApprovalRequest }): VNode | null {
  if (!runs?.length) return null;
  return (
    <section class="stack" aria-label="Command">
      <div class="row section-head">
        <h2>Command</h2>
      </div>
      <pre class="code">
        <LongText text={runs.join('\n')} />
      </pre>
    </section>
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
    <section class="stack" aria-label="Predicted changes">
      <div class="row section-head">
        <h2>Predicted changes</h2>
        <span class="muted">Worked out from the arguments. The server may do otherwise.</span>
      </div>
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
    </section>
  );
}

export function Arguments({ request: { args } }: { request: ApprovalRequest }): VNode {
  const rows = argumentRows(args);
  const hidden = rows.some(({ name, text }) => hasHiddenCharacters(name) || hasHiddenCharacters(text));
  return (
    <section class="stack" aria-label="Arguments">
      <div class="row section-head">
        <h2>Arguments</h2>
      </div>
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
    </section>
  );
}
