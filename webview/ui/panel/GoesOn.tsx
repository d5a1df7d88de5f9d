import type { VNode } from 'preact';
import { useEffect, useRef, useState } from 'preact/hooks';
import { LinkButton } from '../controls.tsx';

/** Says so while this place is below the edge: blank lines can make a long command look like a short one. */
export function GoesOn({ subject }: { subject: 'call' | 'plan' }): VNode {
  const end = useRef<HTMLDivElement>(null);
  const [below, setBelow] = useState(false);
  const scroller = (): Element | null | undefined => end.current?.closest('.scroller');
  useEffect(() => {
    // The margin counts all that was scrolled past as seen.
    const observer = new IntersectionObserver((entries) => setBelow(!entries.at(-1)?.isIntersecting), {
      root: scroller(),
      rootMargin: '10000000px 0px 0px',
    });
    if (end.current) observer.observe(end.current);
    return () => observer.disconnect();
  }, []);
  const pageDown = (): void => scroller()?.scrollBy({ top: (scroller()?.clientHeight ?? 0) * 0.8 });
  return (
    <>
      <div class="end" ref={end} />
      <div class="goes-on">
        {below && (
          <LinkButton icon="arrow-down" onClick={pageDown}>
            The {subject} goes on below
          </LinkButton>
        )}
      </div>
    </>
  );
}
