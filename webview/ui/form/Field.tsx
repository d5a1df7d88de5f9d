import type { VNode } from 'preact';
import { useContext, useMemo, useRef, useState } from 'preact/hooks';
import { oneLine } from '../../../src/base/text.ts';
import { IconButton, LinkButton, Select } from '../controls.tsx';
import { Revealed } from '../Revealed.tsx';
import { type ControlProps, type FieldProps, FormContext } from './context.ts';
import { ArrayInput, Errors, ObjectInput } from './groups.tsx';
import { BooleanInput, ChoiceInput, JsonInput, NumberInput, StringInput } from './inputs.tsx';
import type { UnionShape } from './shape.ts';
import { branchErrors, ownErrors } from './errors.ts';
import { fits, initialValue, variantLabel, variantOf } from './values.ts';

/** Redrawn only when its own value or errors change, so a keystroke costs the same in a form of any size. */
export function Field(props: FieldProps): VNode {
  const latest = useRef(props);
  latest.current = props;
  return useMemo(
    () => (
      <LabelledField
        {...props}
        onChange={(value) => latest.current.onChange(value)}
        onRemove={props.onRemove && (() => latest.current.onRemove?.())}
      />
    ),
    [props.shape, props.value, props.path, props.label, props.required, JSON.stringify(props.errors)],
  );
}

function LabelledField({ onRemove, ...props }: FieldProps): VNode {
  const { shape, value, onChange, label, required, path } = props;
  const { shapeOf } = useContext(FormContext);
  const beforeNull = useRef<unknown>(undefined);
  const letters = (text: string): string => text.replace(/[\W_]/g, '').toLowerCase();
  const title = shape.title && letters(shape.title) !== letters(label) ? shape.title : undefined;
  const type = [shape.kind !== 'choice' && shape.kind !== 'union' && shape.kind, shape.limits]
    .filter(Boolean)
    .join(', ');
  const toggleNull = (): void => {
    if (value === null)
      return onChange(beforeNull.current ?? initialValue({ ...shape, default: undefined }, required, shapeOf));
    beforeNull.current = value;
    onChange(null);
  };
  return (
    <div class="field" role="group" aria-label={label} data-path={path}>
      <div class="row field-head">
        <span class="field-name">
          <Revealed text={label} />
          {required && !onRemove && (
            <span class="tone-error" title="Required">
              {' '}
              *
            </span>
          )}
        </span>
        {title && <span>{oneLine(title)}</span>}
        <span class="muted">{oneLine(type)}</span>
        <span class="spacer" />
        {/* Tab goes from input to input. By keyboard, clearing a field leaves it out and the JSON view sends "". */}
        <span class="row field-actions">
          {shape.kind === 'string' && value === undefined && (
            <LinkButton tabIndex={-1} onClick={() => onChange('')}>
              Use empty text
            </LinkButton>
          )}
          {shape.nullable && (
            <LinkButton onClick={toggleNull}>{value === null ? 'Use a value' : 'Use null'}</LinkButton>
          )}
          {!required && value !== undefined && (
            <LinkButton tabIndex={typeof value === 'object' ? 0 : -1} onClick={() => onChange(undefined)}>
              Leave out
            </LinkButton>
          )}
        </span>
        {onRemove && <IconButton icon="close" label={`Remove ${label}`} onClick={onRemove} />}
      </div>
      {shape.description && (
        <p class="muted field-description">
          <Revealed text={shape.description} />
        </p>
      )}
      <Control
        {...props}
        errors={shape.nullable && shape.kind !== 'union' ? branchErrors(props, shapeOf) : props.errors}
      />
    </div>
  );
}

export function Control(props: ControlProps): VNode {
  const { shape, value } = props;
  // JSON that is being typed keeps its input even when it comes to fit, or the input would change in mid-word.
  const asJson = useRef(false);
  const [typing, setTyping] = useState(false);
  asJson.current = !fits(shape, value) || (asJson.current && typing);
  const errors = <Errors messages={ownErrors(props.errors, props.path, [])} />;

  if (asJson.current || shape.kind === 'json' || shape.kind === 'null') {
    return (
      <div class="control" onFocusIn={() => setTyping(true)} onFocusOut={() => setTyping(false)}>
        <JsonInput {...props} />
        {errors}
      </div>
    );
  }
  if (value === null && shape.nullable)
    return (
      <div class="control">
        <span class="mono json-null">null</span>
        {errors}
      </div>
    );
  if (shape.kind === 'object') return <ObjectInput {...props} shape={shape} />;
  if (shape.kind === 'array') return <ArrayInput {...props} shape={shape} />;
  if (shape.kind === 'union') return <UnionInput {...props} shape={shape} />;
  const Input = shape.kind === 'string' ? StringInput : shape.kind === 'boolean' ? BooleanInput : NumberInput;
  return (
    <div class="control">
      {shape.kind === 'choice' ? <ChoiceInput {...props} shape={shape} /> : <Input {...props} />}
      {errors}
    </div>
  );
}

function UnionInput(props: ControlProps<UnionShape>): VNode {
  const { shape, value, onChange, label } = props;
  const { shapeOf } = useContext(FormContext);
  // The user's pick holds for the values made under it. One from elsewhere, as after a removal above, is matched anew.
  const [picked, setPicked] = useState<{ index: number; value: unknown }>();
  const setAside = useRef(new Map<number, unknown>());
  const emptied = picked?.value === undefined && fits(shape.variants[picked?.index ?? 0] ?? shape, value);
  const index = picked && (picked.value === value || emptied) ? picked.index : variantOf(shape, value, shapeOf);
  const variant = shape.variants[index] ?? { kind: 'json' };
  const change = (at: number, next: unknown): void => {
    setPicked({ index: at, value: next });
    onChange(next);
  };
  const pick = (at: number): void => {
    setAside.current.set(index, value);
    change(at, setAside.current.get(at) ?? initialValue(shape.variants[at] ?? variant, true, shapeOf));
  };
  return (
    <div class="control">
      <Select
        label={`Kind of ${label}`}
        options={shape.variants.map((one) => oneLine(variantLabel(one, shapeOf), 60))}
        selected={index}
        onSelect={pick}
      />
      {variant.description && (
        <p class="muted field-description">
          <Revealed text={variant.description} />
        </p>
      )}
      <Control
        key={index}
        {...props}
        shape={variant}
        errors={branchErrors({ ...props, shape: variant }, shapeOf)}
        onChange={(next) => change(index, next)}
      />
    </div>
  );
}
