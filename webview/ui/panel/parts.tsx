import type { ComponentChildren, VNode } from 'preact';
import { LongText } from '../LongText.tsx';
import { Icon, type Tone } from '../marks.tsx';
import { Revealed } from '../Revealed.tsx';

export function Section({
  title,
  note,
  children,
}: {
  title: string;
  note?: string;
  children: ComponentChildren;
}): VNode {
  return (
    <section class="stack" aria-label={title}>
      <div class="row section-head">
        <h2>{title}</h2>
        {note && <span class="muted">{note}</span>}
      </div>
      {children}
    </section>
  );
}

/** An item of a `ul.stack`. `children` follow the text. */
export function Point(props: { icon: string; tone?: Tone; text: string; children?: ComponentChildren }): VNode {
  return (
    <li class="point">
      <Icon name={props.icon} tone={props.tone} />
      <span>
        <Revealed text={props.text} />
        {props.children}
      </span>
    </li>
  );
}

export function warningPoint(text: string): VNode {
  return <Point icon="warning" tone="warning" text={text} />;
}

/** An agent's own words. They are a stop for Tab only where they may have to be scrolled. */
export function Quote({ text }: { text: string }): VNode {
  return (
    <blockquote class="quote prose reason" tabIndex={text.length > 120 || text.includes('\n') ? 0 : undefined}>
      <LongText text={text} />
    </blockquote>
  );
}

export function ToolDescription({ text }: { text: string | undefined }): VNode | null {
  if (!text) return null;
  return (
    <details>
      <summary>What the server says this tool does</summary>
      <p class="prose muted">
        <LongText text={text} />
      </p>
    </details>
  );
}
