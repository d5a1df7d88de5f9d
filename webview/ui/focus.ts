import { useLayoutEffect } from 'preact/hooks';

/** What the user types in or chooses from. */
export const INPUTS = 'vscode-text-field, vscode-text-area, vscode-checkbox, select';

/**
 * The editor focuses a page as a whole, and a control that goes away leaves the focus there too. This passes it on to
 * the first match of `selector`: when the page gets it, and when `occasion` changes. It never takes it from elsewhere.
 */
export function useRestingFocus(selector: string | undefined, occasion?: unknown): void {
  useLayoutEffect(() => {
    const rest = (): void => {
      if (selector && document.hasFocus() && document.activeElement === document.body)
        document.querySelector<HTMLElement>(selector)?.focus({ preventScroll: true });
    };
    rest();
    window.addEventListener('focus', rest);
    return () => window.removeEventListener('focus', rest);
  }, [selector, occasion]);
}
