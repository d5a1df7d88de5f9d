import type { VNode } from 'preact';

const [LEAST, MOST, STEP] = [15, 85, 5];

/** The divider between the list and the detail. `value` is the list's share, in percent. */
export function Sash({ value, onChange }: { value: number; onChange: (value: number) => void }): VNode {
  const move = (percent: number): void => onChange(Math.round(Math.min(MOST, Math.max(LEAST, percent))));
  const drag = (event: PointerEvent): void => {
    const sash = event.currentTarget as HTMLElement;
    const panes = sash.parentElement?.getBoundingClientRect();
    if (!panes || !sash.hasPointerCapture(event.pointerId)) return;
    const stacked = sash.offsetWidth > sash.offsetHeight;
    move(100 * (stacked ? (event.clientY - panes.top) / panes.height : (event.clientX - panes.left) / panes.width));
  };
  const step = ({ key }: KeyboardEvent): void =>
    move(value + ({ ArrowLeft: -STEP, ArrowUp: -STEP, ArrowRight: STEP, ArrowDown: STEP }[key] ?? 0));
  return (
    <div
      class="sash"
      role="separator"
      aria-label="Size of the list"
      aria-valuenow={value}
      aria-valuemin={LEAST}
      aria-valuemax={MOST}
      tabIndex={0}
      onPointerDown={(event) => event.currentTarget.setPointerCapture(event.pointerId)}
      onPointerMove={drag}
      onKeyDown={step}
    />
  );
}
