import type { ComponentChildren, VNode } from 'preact';

export type Tone = 'info' | 'success' | 'warning' | 'error';

const TONE_ICONS: Record<Tone, string> = { info: 'info', success: 'pass', warning: 'warning', error: 'error' };

/** A codicon. Without a label it is decoration, which screen readers skip. */
export function Icon({ name, label, tone }: { name: string; label?: string; tone?: Tone }): VNode {
  const classes = `codicon codicon-${name} ${tone ? `tone-${tone}` : ''}`;
  return label ? (
    <span class={classes} role="img" aria-label={label} title={label} />
  ) : (
    <span class={classes} aria-hidden="true" />
  );
}

export function Badge({ children }: { children: ComponentChildren }): VNode {
  return <span class="badge">{children}</span>;
}

export function Notice({ tone, children }: { tone: Tone; children: ComponentChildren }): VNode {
  return (
    <div class={`notice notice-${tone}`} role={tone === 'error' ? 'alert' : undefined}>
      <Icon name={TONE_ICONS[tone]} tone={tone} />
      <div>{children}</div>
    </div>
  );
}

/** Without a fraction it shows only that work goes on. */
export function ProgressBar({ label, fraction }: { label: string; fraction?: number }): VNode {
  const percent = fraction === undefined ? undefined : Math.round(Math.min(1, Math.max(0, fraction)) * 100);
  return (
    <div class="progress" role="progressbar" aria-label={label} aria-valuenow={percent}>
      {percent === undefined ? <div key="endless" class="endless" /> : <div style={{ width: `${percent}%` }} />}
    </div>
  );
}
