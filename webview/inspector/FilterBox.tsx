import type { VNode } from 'preact';
import { useLayoutEffect, useState } from 'preact/hooks';
import { oneLine } from '../../src/base/text.ts';
import { completeQuery, type KnownNames } from '../../src/records/capture/completion.ts';
import { Icon } from '../ui/marks.tsx';

export interface FilterBoxProps {
  value: string;
  names: KnownNames;
  error: string | undefined;
  onInput: (value: string) => void;
  /** The user is done typing, and wants the rows. */
  onDone: () => void;
}

/** A native input, because ARIA can't tie one in the toolkit's shadow tree to a list outside it. */
export function FilterBox({ value, names, error, onInput, onDone }: FilterBoxProps): VNode {
  const [open, setOpen] = useState(false);
  const [active, setActive] = useState(-1);
  const options = open ? completeQuery(value, names) : [];
  useLayoutEffect(
    () => document.getElementById(`completion-${active}`)?.scrollIntoView({ block: 'nearest' }),
    [active],
  );

  const type = (text: string): void => {
    onInput(text);
    setOpen(text !== '' && !text.endsWith(' '));
    setActive(-1);
  };
  const onKeyDown = (event: KeyboardEvent): void => {
    const { key } = event;
    const chosen = options[key === 'Tab' && !event.shiftKey && /\S$/.test(value) ? Math.max(active, 0) : active];
    if (chosen && (key === 'Enter' || key === 'Tab')) type(chosen.query);
    else if (key === 'Enter') onDone();
    else if (!open && (key === 'ArrowDown' || (key === ' ' && event.ctrlKey))) setOpen(true);
    else if (key === 'ArrowDown') setActive((active + 1) % Math.max(options.length, 1));
    else if (key === 'ArrowUp') setActive(active <= 0 ? options.length - 1 : active - 1);
    else if (key === 'Escape' && options.length > 0) setOpen(false);
    else if (key === 'Escape' && value) type('');
    else return;
    event.preventDefault();
    event.stopPropagation();
  };
  const showError = error !== undefined && options.length === 0;

  return (
    <div class="filter">
      <input
        type="text"
        role="combobox"
        aria-label="Filter frames"
        aria-autocomplete="list"
        aria-expanded={options.length > 0}
        aria-controls="completions"
        aria-activedescendant={options[active] && `completion-${active}`}
        aria-invalid={showError}
        placeholder="Filter (e.g. text, status:error, duration:>100, -kind:stderr)"
        spellcheck={false}
        value={value}
        onInput={(event) => type(event.currentTarget.value)}
        onKeyDown={onKeyDown}
        onBlur={() => setOpen(false)}
      />
      <Icon name="filter" />
      <div id="completions" class="completions" role="listbox" aria-label="Completions" hidden={options.length === 0}>
        {options.map(({ label, hint, query }, index) => (
          <div
            id={`completion-${index}`}
            role="option"
            aria-selected={index === active}
            onMouseDown={(event) => {
              event.preventDefault();
              type(query);
            }}
          >
            <span>{oneLine(label)}</span>
            <span class="hint">{hint}</span>
          </div>
        ))}
      </div>
      {showError && (
        <div class="filter-error" role="alert">
          {error}
        </div>
      )}
    </div>
  );
}
