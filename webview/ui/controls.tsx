// The only importer of the toolkit, which is archived and may have to be swapped. Its badge and progress ring are left
// out: their templates carry `style` attributes, which the content security policy refuses.
import {
  provideVSCodeDesignSystem,
  vsCodeButton,
  vsCodeCheckbox,
  vsCodeTextArea,
  vsCodeTextField,
} from '@vscode/webview-ui-toolkit';
import { type ComponentChildren, h, type RefObject, type VNode } from 'preact';
import { useLayoutEffect, useRef } from 'preact/hooks';
import './controls.css';
import { Icon } from './marks.tsx';

provideVSCodeDesignSystem().register(vsCodeButton(), vsCodeCheckbox(), vsCodeTextArea(), vsCodeTextField());

type Control = HTMLElement & { control?: HTMLElement; value: string; checked: boolean };

const toolkit = (tag: string, props: Record<string, unknown>, ...children: ComponentChildren[]): VNode =>
  h(`vscode-${tag}`, props, ...children) as VNode;

/** Sets attributes on the native control in the toolkit's shadow tree, which is what a screen reader meets. */
function useInner(attributes: Record<string, string | boolean | undefined>, focus = false): RefObject<Control | null> {
  const ref = useRef<Control>(null);
  useLayoutEffect(() => {
    // The toolkit labels the outer element too, which has no role to carry a label.
    ref.current?.removeAttribute('aria-label');
    for (const [name, value] of Object.entries(attributes)) {
      if (value === undefined) ref.current?.control?.removeAttribute(name);
      else ref.current?.control?.setAttribute(name, String(value));
    }
  });
  useLayoutEffect(() => {
    if (focus) ref.current?.control?.focus();
  }, [focus]);
  return ref;
}

export interface ButtonProps {
  onClick: (event: MouseEvent) => void;
  children: ComponentChildren;
  secondary?: boolean;
  disabled?: boolean;
  icon?: string;
  title?: string;
}

export function Button({ onClick, children, secondary, disabled = false, icon, title }: ButtonProps): VNode {
  return toolkit(
    'button',
    { appearance: secondary ? 'secondary' : 'primary', disabled, title, onClick: disabled ? undefined : onClick },
    icon && <span slot="start" class={`codicon codicon-${icon}`} aria-hidden="true" />,
    children,
  );
}

export interface IconButtonProps {
  /** A codicon's name. */
  icon: string;
  label: string;
  onClick: (event: MouseEvent) => void;
  /** Makes it a toggle. */
  pressed?: boolean;
  disabled?: boolean;
}

export function IconButton({ icon, label, onClick, pressed, disabled }: IconButtonProps): VNode {
  return (
    <button
      type="button"
      class="icon-button"
      title={label}
      aria-label={label}
      aria-pressed={pressed}
      disabled={disabled}
      onClick={onClick}
    >
      <Icon name={icon} />
    </button>
  );
}

/** A quiet action that looks like a link. */
export function LinkButton({
  onClick,
  children,
  icon,
  disabled,
  title,
  tabIndex,
}: Omit<ButtonProps, 'secondary'> & { tabIndex?: number }): VNode {
  return (
    <button type="button" class="link-button" tabIndex={tabIndex} disabled={disabled} title={title} onClick={onClick}>
      {icon && <Icon name={icon} />}
      {children}
    </button>
  );
}

export interface CheckboxProps {
  label: string;
  checked: boolean;
  onChange: (checked: boolean) => void;
}

export function Checkbox({ label, checked, onChange }: CheckboxProps): VNode {
  // The toolkit also fires `change` when the property is set from here.
  const changed = ({ target }: Event): void => {
    if ((target as Control).checked !== checked) onChange(!checked);
  };
  return toolkit('checkbox', { key: label, checked, onChange: changed }, label);
}

export interface TextProps {
  /** For screen readers. It is not drawn. */
  label: string;
  value: string;
  onInput: (value: string) => void;
  onKeyDown?: (event: KeyboardEvent) => void;
  placeholder?: string;
  invalid?: boolean;
  /** Takes the focus when it appears. */
  focus?: boolean;
  class?: string;
  /** More ARIA attributes for the input. */
  aria?: Record<string, string | boolean | undefined>;
}

function useText({ value, onInput, onKeyDown, placeholder = '', invalid, ...rest }: TextProps): object {
  return {
    ref: useInner({ 'aria-invalid': invalid, spellcheck: false, ...rest.aria }, rest.focus),
    class: rest.class,
    'data-invalid': invalid || undefined,
    value,
    placeholder,
    onKeyDown,
    onInput: ({ target }: Event) => onInput((target as Control).value),
  };
}

export function TextField({ password, ...props }: TextProps & { password?: boolean }): VNode {
  return toolkit('text-field', { ...useText(props), type: password ? 'password' : 'text' }, props.label);
}

/** A key handler for a field that Enter sends. Shift+Enter is left to it, as is the Enter that ends a composed word. */
export function onEnter(send: () => void): (event: KeyboardEvent) => void {
  return (event) => {
    if (event.key !== 'Enter' || event.shiftKey || event.isComposing) return;
    event.preventDefault();
    if (!event.repeat) send();
  };
}

/** Grows with its text. */
export function TextArea({ rows = 1, ...props }: TextProps & { rows?: number }): VNode {
  // A textarea turns every line end into LF, so one keystroke would rewrite each line of a CRLF text.
  const crlf = props.value.includes('\r\n') && !/(?<!\r)\n/.test(props.value);
  const onInput = (text: string): void => props.onInput(crlf ? text.replace(/\r?\n/g, '\r\n') : text);
  const value = props.value.replace(/\r\n?/g, '\n');
  return toolkit('text-area', { ...useText({ ...props, value, onInput }), style: { '--rows': rows } }, props.label);
}

export interface SelectProps {
  label: string;
  options: string[];
  selected: number;
  onSelect: (index: number) => void;
  invalid?: boolean;
}

/** Native, as the editor's own is: it stays quick with thousands of options, and finds one as you type. */
export function Select({ label, options, selected, onSelect, invalid }: SelectProps): VNode {
  return (
    <span class="select">
      <select
        aria-label={label}
        aria-invalid={invalid}
        value={selected}
        onChange={(event) => onSelect(event.currentTarget.selectedIndex)}
      >
        {options.map((option, index) => (
          <option value={index}>{option}</option>
        ))}
      </select>
      <Icon name="chevron-down" />
    </span>
  );
}

export interface TabsProps<Tab extends string> {
  label: string;
  tabs: readonly Tab[];
  selected: Tab;
  onSelect: (tab: Tab) => void;
}

export function Tabs<Tab extends string>({ label, tabs, selected, onSelect }: TabsProps<Tab>): VNode {
  const step = (event: KeyboardEvent, from: number): void => {
    const move = { ArrowLeft: -1, ArrowRight: 1 }[event.key];
    if (!move) return;
    const next = (event.currentTarget as HTMLElement).parentElement?.children[
      (from + move + tabs.length) % tabs.length
    ];
    (next as HTMLElement).focus();
    (next as HTMLElement).click();
  };
  return (
    <div class="tabs" role="tablist" aria-label={label}>
      {tabs.map((tab, index) => (
        <button
          type="button"
          role="tab"
          aria-selected={tab === selected}
          tabIndex={tab === selected ? 0 : -1}
          onClick={() => onSelect(tab)}
          onKeyDown={(event) => step(event, index)}
        >
          {tab}
        </button>
      ))}
    </div>
  );
}
