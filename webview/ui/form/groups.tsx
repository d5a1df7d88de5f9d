import type { VNode } from 'preact';
import { useContext, useState } from 'preact/hooks';
import { isObject } from '../../../src/base/json.ts';
import { count, oneLine } from '../../../src/base/text.ts';
import { Checkbox, LinkButton, TextField } from '../controls.tsx';
import { Icon } from '../marks.tsx';
import { type ControlProps, FormContext } from './context.ts';
import { errorsUnder, ownErrors } from './errors.ts';
import { type ArrayShape, childOf, type ChoiceShape, type ObjectShape } from './shape.ts';
import { pointerTo, Unreadable } from './typed.ts';
import { blankValue, fits, initialValue, sameJson, withKey } from './values.ts';

/** How many fields or entries are drawn at a time. */
const PAGE = 100;
const MAX_CHECKBOXES = 20;

export function Errors({ messages }: { messages: string[] }): VNode | null {
  if (messages.length === 0) return null;
  return (
    <div class="field-errors" role="alert">
      {messages.map((message) => (
        <p>
          <Icon name="error" tone="error" /> {oneLine(message, 400)}
        </p>
      ))}
    </div>
  );
}

function usePage(total: number): { shown: number; more: VNode | false } {
  const [shown, setShown] = useState(PAGE);
  const more = total > shown && (
    <LinkButton onClick={() => setShown(shown + PAGE)}>Show more ({count(total - shown, 'field')} left)</LinkButton>
  );
  return { shown, more };
}

export function ObjectInput({
  shape,
  value,
  onChange,
  path,
  errors,
  label,
  required,
}: ControlProps<ObjectShape>): VNode {
  const { shapeOf, Field } = useContext(FormContext);
  const [opened, setOpened] = useState(false);
  const object = isObject(value) && !(value instanceof Unreadable) ? value : undefined;
  const declared = new Set(shape.fields.map(({ name }) => name));
  const extra = Object.keys(object ?? {}).filter((name) => !declared.has(name));
  const all = [...shape.fields, ...extra.map((name) => ({ name, schema: shape.rest, required: true }))];
  const { shown, more } = usePage(all.length);
  const change = (next: unknown): void => {
    setOpened(true);
    onChange(!required && sameJson(next, {}) ? undefined : next);
  };

  if (!object && !opened && shape.fields.length > 0) {
    return (
      <>
        <LinkButton icon="add" onClick={() => change(initialValue({ ...shape, default: undefined }, true, shapeOf))}>
          Add {oneLine(label)}
        </LinkButton>
        <Errors messages={ownErrors(errors, path, [])} />
      </>
    );
  }
  const set = (name: string, next: unknown): void => change(withKey(object ?? {}, name, next));
  const add = (name: string): void => {
    const entry = shapeOf(shape.rest);
    set(name, initialValue(entry, true, shapeOf) ?? blankValue(entry));
  };
  const fields = all.slice(0, shown).map((field) => ({ ...field, path: pointerTo(path, field.name) }));
  return (
    <div class={path ? 'fields nested' : 'fields'}>
      {fields.map(({ name, schema, required, path }) => (
        <Field
          key={name}
          shape={shapeOf(schema)}
          value={childOf(object, name)}
          onChange={(next) => set(name, next === undefined && !declared.has(name) ? blankValue(shapeOf(schema)) : next)}
          onRemove={declared.has(name) ? undefined : () => set(name, undefined)}
          {...{ path, required, label: name, errors: errorsUnder(errors, path) }}
        />
      ))}
      {more}
      {shape.rest !== undefined && <NewKey label={label} taken={all.map(({ name }) => name)} onAdd={add} />}
      {all.length === 0 && shape.rest === undefined && <p class="muted">Nothing to fill in.</p>}
      <Errors
        messages={ownErrors(
          errors,
          path,
          fields.map((field) => field.path),
        )}
      />
    </div>
  );
}

function NewKey({ label, taken, onAdd }: { label: string; taken: string[]; onAdd: (name: string) => void }): VNode {
  const [name, setName] = useState('');
  const clash = taken.includes(name);
  const add = (): void => {
    if (!name || clash) return;
    onAdd(name);
    setName('');
  };
  return (
    <div class="row">
      <TextField
        class="short"
        label={`New key in ${label}`}
        placeholder="New key"
        value={name}
        invalid={clash}
        onInput={setName}
        onKeyDown={(event) => event.key === 'Enter' && add()}
      />
      <LinkButton icon="add" disabled={!name || clash} onClick={add}>
        Add key
      </LinkButton>
      {clash && <span class="muted">That key is already here.</span>}
    </div>
  );
}

export function ArrayInput(props: ControlProps<ArrayShape>): VNode {
  const { shape, value, onChange, path, errors, label, required } = props;
  const { shapeOf, Field } = useContext(FormContext);
  const items: unknown[] = Array.isArray(value) ? value : [];
  const { shown, more } = usePage(items.length);
  const change = (next: unknown[]): void => onChange(next.length > 0 || required ? next : undefined);
  const shapeAt = (index: number): ReturnType<typeof shapeOf> => shapeOf(shape.prefix[index] ?? shape.item);

  const item = shapeOf(shape.item);
  const ticked = item.kind === 'choice' && item.options.length <= MAX_CHECKBOXES && shape.prefix.length === 0;
  if (ticked && new Set(items).size === items.length && items.every((one) => one !== null && fits(item, one))) {
    return (
      <>
        <Ticks options={item.options} items={items} onChange={change} />
        <Errors messages={ownErrors(errors, path, [])} />
      </>
    );
  }
  const paths = items.slice(0, shown).map((_item, index) => pointerTo(path, index));
  const next = shapeAt(items.length);
  return (
    <div class={items.length > 0 ? 'fields nested' : 'fields'}>
      {paths.map((path, index) => (
        <Field
          key={index}
          shape={shapeAt(index)}
          value={items[index]}
          onChange={(entry) => change(items.with(index, entry === undefined ? blankValue(shapeAt(index)) : entry))}
          onRemove={() => change(items.toSpliced(index, 1))}
          {...{ path, required: true, label: `${label}[${index}]`, errors: errorsUnder(errors, path) }}
        />
      ))}
      {more}
      {!more && items.length < shape.maxItems && (
        <LinkButton
          icon="add"
          onClick={() => change([...items, initialValue(next, true, shapeOf) ?? blankValue(next)])}
        >
          Add to {oneLine(label)}
        </LinkButton>
      )}
      <Errors messages={ownErrors(errors, path, paths)} />
    </div>
  );
}

function Ticks({
  options,
  items,
  onChange,
}: {
  options: ChoiceShape['options'];
  items: unknown[];
  onChange: (items: unknown[]) => void;
}): VNode {
  return (
    <div class="row ticks">
      {options.map(({ value, label }) => {
        const others = items.filter((item) => !sameJson(item, value));
        return (
          <Checkbox
            label={oneLine(label)}
            checked={others.length < items.length}
            onChange={(checked) => onChange(checked ? [...others, value] : others)}
          />
        );
      })}
    </div>
  );
}
