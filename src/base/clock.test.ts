import { getEventListeners } from "node:events";
import { describe, expect, it, onTestFinished, vi } from "vitest";
import { VirtualClock } from "../../test/support/virtual-clock.ts";
import { earliest, microTimestamp, sleep, systemClock, timestamp } from "./clock.ts";

const DAY_MS = 86_400_000;

describe("the system clock", () => {
  it("keeps a timer that is longer than setTimeout allows, and can cancel it part-way", () => {
    vi.useFakeTimers();
    onTestFinished(() => void vi.useRealTimers());
    const [kept, cancelled] = [vi.fn(), vi.fn()];
    systemClock.after(60 * DAY_MS, kept);
    const cancel = systemClock.after(60 * DAY_MS, cancelled);
    vi.advanceTimersByTime(60 * DAY_MS - 1);
    cancel();
    expect(kept).not.toHaveBeenCalled();
    vi.advanceTimersByTime(1);
    expect(kept).toHaveBeenCalledOnce();
    expect(cancelled).not.toHaveBeenCalled();
  });
});

describe("sleep", () => {
  it("ends after its delay, and stops listening to the signal", async () => {
    const clock = new VirtualClock();
    const { signal } = new AbortController();
    const wokeAt = sleep(clock, 500, signal).then(() => clock.monotonicMs());
    await clock.advance(1000);
    expect(await wokeAt).toBe(500);
    expect(getEventListeners(signal, "abort")).toEqual([]);
  });

  it("ends when the signal aborts, or has aborted, and leaves no timer", async () => {
    const clock = new VirtualClock();
    const stop = new AbortController();
    const sleeping = sleep(clock, 500, stop.signal);
    stop.abort();
    await Promise.all([sleeping, sleep(clock, 500, stop.signal)]);
    expect(clock.nextDueInMs).toBe(Infinity);
  });
});

describe("times", () => {
  it("are written as Kubernetes wants them", () => {
    const time = new Date("2026-01-05T01:02:03.999Z");
    expect(timestamp(time)).toBe("2026-01-05T01:02:03Z");
    expect(microTimestamp(time)).toBe("2026-01-05T01:02:03.999000Z");
  });

  it("have an earliest among those that are given", () => {
    expect(earliest(undefined, new Date(2), new Date(1), undefined)).toEqual(new Date(1));
    expect(earliest(undefined)).toBeUndefined();
  });
});
