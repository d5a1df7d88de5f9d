import type { ComponentChildren, VNode } from 'preact';
import { useRestingFocus } from '../focus.ts';
import { Icon } from '../marks.tsx';
import './panel.css';

interface Props {
  title: ComponentChildren;
  /** The line under the title. */
  byline: ComponentChildren;
  /** What must be read first. */
  lead: ComponentChildren;
  children: ComponentChildren;
  footerLabel: string;
  footer: ComponentChildren;
  /** The footer starts afresh with each step. */
  step?: string;
  onEscape?: () => void;
}

/** A page whose text scrolls above buttons that stay in sight. */
export function Panel({ title, byline, lead, children, footerLabel, footer, step, onEscape }: Props): VNode {
  // On the text, never on a button.
  useRestingFocus('.scroller', step);
  return (
    <div class="panel" onKeyDown={(event) => event.key === 'Escape' && onEscape?.()}>
      <main class="scroller" tabIndex={0} aria-labelledby="title">
        <div class="sheet">
          <header class="stack">
            <div>
              <h1 id="title">{title}</h1>
              <p class="muted prose">{byline}</p>
            </div>
            {lead}
          </header>
          {children}
        </div>
      </main>
      <footer class="choices" aria-label={footerLabel}>
        <div class="sheet" key={step}>
          {footer}
        </div>
      </footer>
    </div>
  );
}

/** What is left when there is nothing to answer. */
export function EmptyPanel({ icon, children }: { icon: string; children: string }): VNode {
  return (
    <main class="empty">
      <Icon name={icon} />
      <h1 aria-live="polite">{children}</h1>
    </main>
  );
}
