const SETTLE_MS = 100;

/** Runs the work once, shortly after the first of any number of requests for it. */
export function coalesced(work: () => void): () => void {
  let timer: NodeJS.Timeout | undefined;
  return () => {
    timer ??= setTimeout(() => {
      timer = undefined;
      work();
    }, SETTLE_MS).unref();
  };
}
