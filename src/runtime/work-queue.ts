import type { CancelTimer, Clock } from "../base/clock.ts";

const TURN_MS = 10;

/**
 * Keys that need work. A key waits at most once and never runs twice at a time: one that is added
 * while it runs goes round again afterwards.
 */
export class WorkQueue {
  readonly #clock: Clock;
  readonly #concurrency: number;
  readonly #work: (key: string) => Promise<void>;
  readonly #waiting = new Set<string>();
  readonly #running = new Map<string, Promise<void>>();
  readonly #timers = new Map<string, { dueMs: number; cancel: CancelTimer }>();
  #stopped = false;
  #turnBeganMs: number | undefined;

  /** `work` must not reject. */
  constructor(clock: Clock, concurrency: number, work: (key: string) => Promise<void>) {
    this.#clock = clock;
    this.#concurrency = concurrency;
    this.#work = work;
  }

  add(key: string): void {
    if (this.#stopped || this.#waiting.has(key)) {
      return;
    }
    this.#waiting.add(key);
    // Not at once: the caller is often a watch listener, with more of the same batch to deliver.
    queueMicrotask(() => this.#startWaiting());
  }

  /** A key has one timer, and the earliest wins. */
  addAfter(key: string, delayMs: number): void {
    const dueMs = this.#clock.monotonicMs() + delayMs;
    const timer = this.#timers.get(key);
    if (this.#stopped || (timer !== undefined && timer.dueMs <= dueMs)) {
      return;
    }
    timer?.cancel();
    this.#timers.set(key, { dueMs, cancel: this.#clock.after(delayMs, () => this.#fire(key)) });
  }

  /** Drops what waits, and resolves when what runs has ended. */
  async stop(): Promise<void> {
    this.#stopped = true;
    this.#waiting.clear();
    for (const key of this.#timers.keys()) {
      this.#clearTimer(key);
    }
    await Promise.all(this.#running.values());
  }

  #fire(key: string): void {
    this.#timers.delete(key);
    this.add(key);
  }

  #clearTimer(key: string): void {
    this.#timers.get(key)?.cancel();
    this.#timers.delete(key);
  }

  #startWaiting(): void {
    for (const key of this.#waiting) {
      if (this.#running.has(key)) {
        continue;
      }
      if (this.#running.size >= this.#concurrency || this.#hasHadItsTurn()) {
        return;
      }
      this.#start(key);
    }
  }

  /** Work that writes nothing never awaits I/O, so thousands of such keys would otherwise hold up the event loop. */
  #hasHadItsTurn(): boolean {
    if (this.#turnBeganMs === undefined) {
      this.#turnBeganMs = this.#clock.monotonicMs();
      setImmediate(() => {
        this.#turnBeganMs = undefined;
        this.#startWaiting();
      });
    }
    return this.#clock.monotonicMs() - this.#turnBeganMs > TURN_MS;
  }

  #start(key: string): void {
    this.#waiting.delete(key);
    // This run sees all that the timer was set for, and sets its own if it needs one.
    this.#clearTimer(key);
    const finish = (): void => {
      this.#running.delete(key);
      this.#startWaiting();
    };
    this.#running.set(key, this.#work(key).then(finish));
  }
}
