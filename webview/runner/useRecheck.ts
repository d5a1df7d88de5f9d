import { useEffect } from 'preact/hooks';
import type { FieldError } from '../../src/base/errors.ts';
import type { Draft } from '../ui/form/SchemaForm.tsx';

const PAUSE_MS = 150;

/** While errors are in sight, has each edit checked again, so that they go away as they are fixed. */
export function useRecheck({ value, unreadable }: Draft, errors: FieldError[], check: (value: unknown) => void): void {
  useEffect(() => {
    if (errors.length === 0 || unreadable.length > 0) return undefined;
    const timer = setTimeout(() => check(value ?? {}), PAUSE_MS);
    return () => clearTimeout(timer);
  }, [value]);
}
