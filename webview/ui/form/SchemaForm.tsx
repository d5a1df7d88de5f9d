import type { ComponentChildren, VNode } from 'preact';
import { useMemo, useState } from 'preact/hooks';
import type { FieldError } from '../../../src/base/errors.ts';
import { Tabs } from '../controls.tsx';
import { INPUTS } from '../focus.ts';
import { type Complete, type ControlProps, FormContext } from './context.ts';
import { errorsUnder, ownErrors } from './errors.ts';
import { Control, Field } from './Field.tsx';
import './form.css';
import { Errors } from './groups.tsx';
import { JsonInput } from './inputs.tsx';
import { shapeReader } from './shape.ts';
import { Unreadable, unreadableFields } from './typed.ts';
import { initialValue } from './values.ts';

export interface Draft {
  value: unknown;
  set: (value: unknown) => void;
  /** What was typed and is not yet a value. */
  unreadable: FieldError[];
  /** Whether the user has tried to go on. Until then half-typed fields are not pointed out. */
  tried: boolean;
  /** Hands the value on if all of it is readable. */
  submit: (send: (value: unknown) => void) => void;
}

export function startingValue(schema: unknown): unknown {
  const shapeOf = shapeReader(schema);
  return initialValue(shapeOf(schema), true, shapeOf) ?? {};
}

/** The one value that the form and the JSON view both edit. */
export function useDraft(start: () => unknown): Draft {
  const [value, set] = useState(start);
  const [tried, setTried] = useState(false);
  const unreadable = unreadableFields(value);
  const submit = (send: (value: unknown) => void): void => {
    setTried(unreadable.length > 0);
    if (unreadable.length === 0) send(value ?? {});
    else showFirstError();
  };
  return { value, set, unreadable, tried, submit };
}

export function showFirstError(): void {
  requestAnimationFrame(() => {
    const error = document.querySelector('.field-errors');
    error?.scrollIntoView({ block: 'center' });
    error?.parentElement?.querySelector<HTMLElement>(INPUTS)?.focus({ preventScroll: true });
  });
}

export interface SchemaFormProps {
  heading: string;
  schema: unknown;
  draft: Draft;
  /** From the host, which alone validates. */
  errors: FieldError[];
  complete?: Complete;
  /** Drawn beside the heading. */
  children?: ComponentChildren;
}

const VIEWS = ['Form', 'JSON'] as const;

export function SchemaForm({ heading, schema, draft, errors, complete, children }: SchemaFormProps): VNode {
  const [view, setView] = useState<(typeof VIEWS)[number]>('Form');
  const context = useMemo(() => ({ shapeOf: shapeReader(schema), Field, complete }), [schema, complete]);
  const stale = new Set(draft.unreadable.flatMap(({ path }) => errorsUnder(errors, path)));
  const typed = draft.tried || draft.value instanceof Unreadable ? draft.unreadable : [];
  const props: ControlProps = {
    shape: useMemo(() => context.shapeOf(schema), [context]),
    value: draft.value,
    onChange: draft.set,
    path: '',
    errors: [...typed, ...errors.filter((error) => !stale.has(error))],
    label: heading,
    required: true,
  };
  // The other view could not show half-typed text, so it would be lost.
  const switchTo = (next: typeof view): void =>
    draft.submit((value) => {
      draft.set(value);
      setView(next);
    });
  return (
    <section class="stack form" aria-label={heading}>
      <div class="row section-head">
        <h2>{heading}</h2>
        <span class="spacer" />
        {children}
        <Tabs label={`${heading} as`} tabs={VIEWS} selected={view} onSelect={switchTo} />
      </div>
      <FormContext.Provider value={context}>
        {view === 'Form' ? (
          <Control {...props} />
        ) : (
          <div class="control">
            <JsonInput {...props} label={`${heading} as JSON`} rows={6} />
            <Errors messages={ownErrors(props.errors, '', [])} />
          </div>
        )}
      </FormContext.Provider>
    </section>
  );
}
