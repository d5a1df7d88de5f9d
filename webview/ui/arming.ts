import { useLayoutEffect, useRef, useState } from 'preact/hooks';

/** Longer than a double click, and than the gap between two keys of someone who is typing. */
const ARMING_MS = 700;

export type Deliberate = (action: () => void) => { disabled: boolean; onClick: (event: MouseEvent) => void };

/**
 * Gives the props for a button that must not be pressed by accident. It is off for a moment whenever `subject` changes.
 * It ignores the second click of a double click, a held key, and keys that follow hard on the page's getting the focus
 * or on typing that went to no field: those were meant for an editor.
 */
export function useArming(subject: string): Deliberate {
  const [armed, setArmed] = useState<string>();
  const stray = useRef(-Infinity);
  useLayoutEffect(() => {
    const timer = setTimeout(() => setArmed(subject), ARMING_MS);
    return () => {
      clearTimeout(timer);
      setArmed(undefined);
    };
  }, [subject]);

  useLayoutEffect(() => {
    const hold = (): void => void (stray.current = performance.now());
    const onKey = (event: KeyboardEvent): void => {
      if (event.composedPath()[0] instanceof HTMLTextAreaElement || event.composedPath()[0] instanceof HTMLInputElement)
        return;
      if (event.repeat ? event.key !== 'Tab' : /^(?:\S|Backspace|Delete)$/u.test(event.key)) hold();
    };
    // Else the button would have the focus again whenever the editor beside it closes.
    const leaveButton = (): void => {
      if (document.activeElement?.matches('vscode-button')) (document.activeElement as HTMLElement).blur();
    };
    const listening = new AbortController();
    window.addEventListener('focus', hold, listening);
    window.addEventListener('blur', leaveButton, listening);
    window.addEventListener('keydown', onKey, { capture: true, signal: listening.signal });
    return () => listening.abort();
  }, []);

  return (action) => ({
    disabled: armed !== subject,
    onClick({ detail: clicks }) {
      if (clicks === 1 || (clicks === 0 && performance.now() - stray.current > ARMING_MS)) action();
    },
  });
}
