import { type CancelTimer, systemClock } from "../../base/clock.ts";

const RETRY_MS = 500;

/** Runs a task for each key that is asked for, never twice at once. The task may name a delay until its next run. */
export class Runs {
  readonly #task: (key: string) => Promise<number | undefined>;
  readonly #signal: AbortSignal;
  readonly #onError: (key: string, error: unknown) => void;
  readonly #running = new Set<string>();
  readonly #askedAgain = new Set<string>();
  readonly #timers = new Map<string, CancelTimer>();

  constructor(
    task: (key: string) => Promise<number | undefined>,
    signal: AbortSignal,
    onError: (key: string, error: unknown) => void,
  ) {
    this.#task = task;
    this.#signal = signal;
    this.#onError = onError;
    signal.addEventListener("abort", () => this.#timers.forEach((cancel) => cancel()));
  }

  add(key: string): void {
    if (this.#running.has(key)) {
      this.#askedAgain.add(key);
    } else if (!this.#signal.aborted) {
      void this.#run(key);
    }
  }

  async #run(key: string): Promise<void> {
    this.#timers.get(key)?.();
    this.#timers.delete(key);
    this.#running.add(key);
    const delayMs = await this.#task(key).catch((error: unknown) => {
      this.#onError(key, error);
      return RETRY_MS;
    });
    this.#running.delete(key);
    if (this.#askedAgain.delete(key)) {
      this.add(key);
    } else if (delayMs !== undefined && !this.#signal.aborted) {
      this.#timers.set(
        key,
        systemClock.after(delayMs, () => this.add(key)),
      );
    }
  }
}
