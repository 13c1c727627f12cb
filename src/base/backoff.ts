export interface Backoff {
  firstMs: number;
  longestMs: number;
}

/** Doubles with each failure, less up to a fifth so that replicas do not retry in step. */
export function backoffMs(backoff: Backoff, failures: number): number {
  const fullMs = Math.min(backoff.longestMs, backoff.firstMs * 2 ** Math.max(0, failures - 1));
  return fullMs * (1 - Math.random() / 5);
}
