import type { VNode } from 'preact';
import { useContext, useEffect, useId, useState } from 'preact/hooks';
import { hasHiddenCharacters, oneLine } from '../../../src/base/text.ts';
import { Checkbox, Select, TextArea, TextField, type TextProps } from '../controls.tsx';
import { Revealed } from '../Revealed.tsx';
import { type Complete, type ControlProps, FormContext } from './context.ts';
import type { ChoiceShape } from './shape.ts';
import { readJson, readNumber, Unreadable } from './typed.ts';
import { sameJson } from './values.ts';

const COMPLETION_DELAY_MS = 120;

function textProps({ label, errors, required, shape }: ControlProps): Omit<TextProps, 'value' | 'onInput'> {
  const description = [...errors.map(({ message }) => message), shape.description].filter(Boolean).join(' ');
  const fallback = typeof shape.default === 'string' ? shape.default : JSON.stringify(shape.default);
  return {
    label,
    invalid: errors.length > 0,
    placeholder: fallback && oneLine(`Default: ${fallback}`),
    aria: { 'aria-required': required, 'aria-description': description || undefined },
  };
}

/** Keeps the user's spelling (`1.50`, their own indentation) for as long as it stands for the value. */
function useSpelling(
  { value, onChange }: ControlProps,
  read: (text: string) => unknown,
): Pick<TextProps, 'value' | 'onInput'> {
  const [typed, setTyped] = useState<{ text: string; value: unknown }>();
  const spelled = (): string =>
    value instanceof Unreadable ? value.text : (JSON.stringify(value, undefined, 2) ?? '');
  return {
    value: typed && typed.value === value ? typed.text : spelled(),
    onInput(text) {
      const next = read(text);
      setTyped({ text, value: next });
      onChange(next);
    },
  };
}

export function NumberInput(props: ControlProps): VNode {
  return <TextField class="short" {...textProps(props)} {...useSpelling(props, readNumber)} />;
}

export function JsonInput(props: ControlProps & { rows?: number }): VNode {
  return (
    <TextArea
      class="mono"
      rows={props.rows}
      {...textProps(props)}
      placeholder="JSON"
      {...useSpelling(props, readJson)}
    />
  );
}

export function StringInput(props: ControlProps): VNode {
  const { complete } = useContext(FormContext);
  const value = typeof props.value === 'string' ? props.value : '';
  const text: TextProps = { ...textProps(props), value, onInput: (next) => props.onChange(next || undefined) };
  if (props.value === '') text.placeholder = 'Empty text';
  if (props.shape.secret) return <TextField {...text} password />;
  if (complete) return <CompletingInput {...text} complete={complete} />;
  return (
    <>
      <TextArea {...text} class={value.includes('\n') ? 'mono' : undefined} />
      {hasHiddenCharacters(value) && <p class="muted">This text has hidden characters.</p>}
    </>
  );
}

function CompletingInput({ complete, ...text }: TextProps & { complete: Complete }): VNode {
  const [open, setOpen] = useState(false);
  const [found, setFound] = useState<string[]>([]);
  const [active, setActive] = useState(-1);
  const id = useId();
  useEffect(() => {
    if (!open) return undefined;
    let current = true;
    const ask = async (): Promise<void> => {
      const values = await complete(text.label, text.value);
      if (!current) return;
      setFound(values);
      setActive(-1);
    };
    const timer = setTimeout(() => void ask(), COMPLETION_DELAY_MS);
    return () => {
      current = false;
      clearTimeout(timer);
    };
  }, [open, text.value]);
  useEffect(() => {
    document.getElementById(`${id}-${active}`)?.scrollIntoView({ block: 'nearest' });
  }, [active]);

  const options = open ? found.filter((option) => option !== text.value) : [];
  const choose = (option: string): void => {
    text.onInput(option);
    setOpen(false);
    setFound([]);
  };
  const onKeyDown = (event: KeyboardEvent): void => {
    const option = options[active];
    if (options.length === 0) return;
    if (event.key === 'ArrowDown') setActive((active + 1) % options.length);
    else if (event.key === 'ArrowUp') setActive((active < 1 ? options.length : active) - 1);
    else if (event.key === 'Escape') setOpen(false);
    else if (event.key === 'Enter' && option !== undefined) choose(option);
    else return;
    event.preventDefault();
    event.stopPropagation();
  };
  const onInput = (next: string): void => {
    text.onInput(next);
    setOpen(true);
  };
  return (
    <div class="completing" onFocusIn={() => setOpen(true)} onFocusOut={() => setOpen(false)}>
      <TextArea {...text} onInput={onInput} onKeyDown={onKeyDown} />
      {options.length > 0 && (
        <div
          role="listbox"
          tabIndex={-1}
          aria-label={`Suggestions for ${text.label}`}
          onMouseDown={(event) => event.preventDefault()}
        >
          {options.map((option, index) => (
            <div id={`${id}-${index}`} role="option" aria-selected={index === active} onClick={() => choose(option)}>
              <Revealed text={option} />
            </div>
          ))}
        </div>
      )}
      {/* An input in a shadow tree can't point at an option outside it, so the active one is spoken from here. */}
      <span class="screen-reader-only" role="status">
        {options[active] ?? (options.length > 0 && 'Suggestions are available. Use the arrow keys.')}
      </span>
    </div>
  );
}

export function ChoiceInput({ shape, value, onChange, label, errors, required }: ControlProps<ChoiceShape>): VNode {
  const index = shape.options.findIndex((option) => sameJson(option.value, value));
  const options =
    required && index >= 0
      ? shape.options
      : [{ value: undefined, label: required ? 'Choose…' : 'Not set' }, ...shape.options];
  return (
    <Select
      label={label}
      options={options.map((option) => oneLine(option.label))}
      selected={index + options.length - shape.options.length}
      invalid={errors.length > 0}
      onSelect={(chosen) => onChange(options[chosen]?.value)}
    />
  );
}

const BOOLEAN: ChoiceShape = {
  kind: 'choice',
  options: [true, false].map((value) => ({ value, label: String(value) })),
};

/** A checkbox has no way to say "left out". */
export function BooleanInput(props: ControlProps): VNode {
  if (!props.required || typeof props.value !== 'boolean') return <ChoiceInput {...props} shape={BOOLEAN} />;
  return <Checkbox label={oneLine(props.label)} checked={props.value} onChange={props.onChange} />;
}
