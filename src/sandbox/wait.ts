import { sleep, systemClock } from "../base/clock.ts";
import { messageOf, UserError } from "../base/errors.ts";

export interface WaitOptions {
  signal?: AbortSignal;
  timeoutMs?: number;
  intervalMs?: number;
}

/** Polls until the check gives something truthy. A check that throws counts as "not yet". */
export async function waitFor<T>(
  what: string,
  check: () => Promise<T | undefined | false> | T | undefined | false,
  { signal, timeoutMs = 120_000, intervalMs = 100 }: WaitOptions = {},
): Promise<T> {
  const deadlineMs = systemClock.monotonicMs() + timeoutMs;
  let lastFailure = "";
  while (systemClock.monotonicMs() < deadlineMs) {
    signal?.throwIfAborted();
    try {
      const result = await check();
      if (result) {
        return result;
      }
      lastFailure = "";
    } catch (error) {
      lastFailure = `: ${messageOf(error)}`;
    }
    await sleep(systemClock, intervalMs, signal);
  }
  throw new UserError(`waited ${Math.round(timeoutMs / 1000)} s in vain for ${what}${lastFailure}`);
}
