import { PosternError } from './errors.ts';

/** Why a signal fired, as one of our errors. */
export function abortError(signal: AbortSignal): PosternError {
  return signal.reason instanceof PosternError
    ? signal.reason
    : new PosternError('cancelled', 'The request was cancelled.', 'Make it again if you still need it.');
}

/** Stops waiting when the signal fires. The work itself goes on, since others may be waiting for it. */
export function abortable<T>(work: Promise<T>, signal: AbortSignal | undefined): Promise<T> {
  if (!signal) return work;
  return new Promise((resolve, reject) => {
    const abort = (): void => reject(abortError(signal));
    if (signal.aborted) abort();
    signal.addEventListener('abort', abort, { once: true });
    void work.then(resolve, reject).finally(() => signal.removeEventListener('abort', abort));
  });
}
