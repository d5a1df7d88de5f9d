import type { RefObject } from 'preact';
import { useLayoutEffect, useRef, useState } from 'preact/hooks';

export const ROW_HEIGHT = 22;
/** Browsers can't lay out a much taller element, so beyond it a pixel of scrolling moves more than a pixel of rows. */
const MAX_HEIGHT = 8_000_000;

export interface Scroller {
  ref: RefObject<HTMLDivElement | null>;
  width: number;
  /** Of the element that gives the scroll bar its range. */
  contentHeight: number;
  /** How many rows fit below the header, and the one at the top. Both have a fraction. */
  visible: number;
  top: number;
  onScroll: () => void;
  reveal: (row: number) => void;
}

/** Scrolls any number of rows of one height under a header. While `follow` is set it stays at the end. */
export function useScroller(rowCount: number, follow: boolean, onFollow: (follow: boolean) => void): Scroller {
  const ref = useRef<HTMLDivElement>(null);
  const [{ width, height }, setSize] = useState({ width: 0, height: 0 });
  const [wanted, setWanted] = useState(0);
  /** Where we last put the scroll bar, to tell our own scrolling from the user's. */
  const placed = useRef(0);

  const visible = Math.max(1, height / ROW_HEIGHT - 1);
  // At the end of the list the spare room is below the last row, so that the header cuts none in half.
  const whole = Math.floor(visible);
  const lastTop = Math.max(0, rowCount - whole);
  const range = Math.min(lastTop * ROW_HEIGHT, MAX_HEIGHT);
  const top = follow ? lastTop : Math.min(wanted, lastTop);

  useLayoutEffect(() => {
    const element = ref.current as HTMLElement;
    const measure = (): void => setSize({ width: element.clientWidth, height: element.clientHeight });
    const observer = new ResizeObserver(measure);
    observer.observe(element);
    measure();
    return () => observer.disconnect();
  }, []);

  useLayoutEffect(() => {
    const element = ref.current as HTMLElement;
    const position = lastTop === 0 ? 0 : (top / lastTop) * range;
    if (follow) setWanted(top);
    if (Math.abs(position - placed.current) < 1) return;
    element.scrollTop = position;
    placed.current = element.scrollTop;
  }, [top, lastTop, range, follow]);

  const onScroll = (): void => {
    const position = ref.current?.scrollTop ?? 0;
    if (position === placed.current || range === 0) return;
    placed.current = position;
    setWanted((position / range) * lastTop);
    onFollow(position >= range - 1);
  };
  const reveal = (row: number): void => setWanted(Math.max(0, Math.min(row, Math.max(top, row + 1 - whole))));
  return { ref, width, contentHeight: range + height, visible, top, onScroll, reveal };
}
