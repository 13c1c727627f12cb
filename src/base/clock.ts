export type CancelTimer = () => void;

/** Time, passed in so that tests and simulations can run on virtual time. */
export interface Clock {
  /** Wall time. It can step, so use it only for what is stored or shown. */
  now(): Date;
  /** Milliseconds since an arbitrary origin. It never steps. */
  monotonicMs(): number;
  after(delayMs: number, callback: () => void): CancelTimer;
}

/** `setTimeout` fires at once for any delay beyond this, about 25 days. */
const LONGEST_TIMEOUT_MS = 2 ** 31 - 1;

export const systemClock: Clock = {
  now: () => new Date(),
  monotonicMs: () => performance.now(),
  after(delayMs, callback) {
    let timer: NodeJS.Timeout;
    const arm = (leftMs: number): void => {
      const stepMs = Math.min(leftMs, LONGEST_TIMEOUT_MS);
      timer = setTimeout(() => (leftMs > stepMs ? arm(leftMs - stepMs) : callback()), stepMs);
    };
    arm(Math.max(0, Math.ceil(delayMs)));
    return () => clearTimeout(timer);
  },
};

/** Resolves after the delay, or as soon as the signal aborts. It never rejects. */
export function sleep(clock: Clock, delayMs: number, signal?: AbortSignal): Promise<void> {
  if (signal?.aborted) {
    return Promise.resolve();
  }
  return new Promise((resolve) => {
    const finish = (): void => {
      cancel();
      signal?.removeEventListener("abort", finish);
      resolve();
    };
    const cancel = clock.after(delayMs, finish);
    signal?.addEventListener("abort", finish);
  });
}

/** The earliest of the times that are given. */
export function earliest(...times: (Date | undefined)[]): Date | undefined {
  let first: Date | undefined;
  for (const time of times) {
    if (time !== undefined && (first === undefined || time < first)) {
      first = time;
    }
  }
  return first;
}

/** RFC 3339 in whole seconds, as Kubernetes writes its timestamps. */
export function timestamp(time: Date): string {
  return time.toISOString().replace(/\.\d+Z$/, "Z");
}

/** RFC 3339 with the six fractional digits that a Lease requires. */
export function microTimestamp(time: Date): string {
  return time.toISOString().replace("Z", "000Z");
}
