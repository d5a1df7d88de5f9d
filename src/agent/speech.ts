import type { Redactor } from '../records/redactor.ts';
import type { Journal } from './journal.ts';

/** Shows a model's text as it comes. The last word is held back, since it may be the start of a secret. */
export class Speech {
  private id: number | undefined;
  private shown = '';
  private nextAt = 0;

  constructor(
    private readonly journal: Journal,
    private readonly redactor: Redactor,
  ) {}

  hear(text: string): void {
    if (text.length < this.nextAt) return;
    // All of it is masked each time, so the steps grow with the text to keep the work linear.
    this.nextAt = text.length * 1.01;
    let end = text.length;
    while (end > 0 && /[!-~\r\ud800-\udfff]/.test(text[end - 1]!)) end--;
    this.show(text.slice(0, end));
  }

  /** Returns the text, masked. */
  show(text: string): string {
    const masked = this.redactor.mask(text);
    if (!masked.startsWith(this.shown)) this.discard();
    if (masked === this.shown || !masked.trim()) return masked;
    this.id ??= this.journal.add({ kind: 'assistant', text: '' }).id;
    this.journal.extend(this.id, masked, masked.slice(this.shown.length));
    return (this.shown = masked);
  }

  discard(): void {
    if (this.id !== undefined) this.journal.discard(this.id);
    this.id = undefined;
    this.shown = '';
    this.nextAt = 0;
  }
}
