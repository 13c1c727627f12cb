import fc from "fast-check";
import { describe, expect, it } from "vitest";
import { VirtualClock } from "../../test/support/virtual-clock.ts";
import { sleep } from "../base/clock.ts";
import { WorkQueue } from "./work-queue.ts";

/** A queue on which each run takes 100 ms. */
function setUp(concurrency = 2) {
  const clock = new VirtualClock();
  const runs: [string, number][] = [];
  const queue = new WorkQueue(clock, concurrency, (key) => {
    runs.push([key, clock.monotonicMs()]);
    return sleep(clock, 100);
  });
  return { clock, runs, queue };
}

describe("a work queue", () => {
  it("runs a burst of one key once", async () => {
    const { clock, runs, queue } = setUp();
    queue.add("a");
    queue.add("a");
    await clock.advance(1000);
    expect(runs).toEqual([["a", 0]]);
  });

  it("sends a key that is added while it runs to the back, so that it starves no other", async () => {
    const { clock, runs, queue } = setUp(1);
    queue.add("a");
    queue.add("b");
    await clock.advance(50);
    queue.add("a");
    await clock.advance(1000);
    expect(runs).toEqual([
      ["a", 0],
      ["b", 100],
      ["a", 200],
    ]);
  });

  it.each([[[300, 900]], [[900, 300]]])("keeps only the earliest of the timers %j", async (delays) => {
    const { clock, runs, queue } = setUp();
    for (const delayMs of delays) {
      queue.addAfter("a", delayMs);
    }
    await clock.advance(2000);
    expect(runs).toEqual([["a", 300]]);
  });

  it("drops a timer when its key starts, but keeps one that is set while it runs", async () => {
    const { clock, runs, queue } = setUp();
    queue.addAfter("a", 300);
    queue.add("a");
    await clock.advance(50);
    queue.addAfter("a", 500);
    await clock.advance(2000);
    expect(runs).toEqual([
      ["a", 0],
      ["a", 550],
    ]);
  });

  it("on stopping, waits for what runs and starts nothing more", async () => {
    const { clock, runs, queue } = setUp(1);
    queue.add("running");
    queue.add("waiting");
    queue.addAfter("timed", 5000);
    await clock.advance(10);
    const stoppedAt = queue.stop().then(() => clock.monotonicMs());
    queue.add("late");
    queue.addAfter("late", 5000);
    await clock.advance(1000);
    expect([await stoppedAt, runs, clock.nextDueInMs]).toEqual([100, [["running", 0]], Infinity]);
  });

  it("loses no key, never runs one twice at once, and keeps to its concurrency", async () => {
    const step = fc.record({
      key: fc.constantFrom("a", "b", "c"),
      delayMs: fc.option(fc.nat(200)),
      gapMs: fc.nat(120),
    });
    await fc.assert(
      fc.asyncProperty(fc.array(step, { maxLength: 20, size: "max" }), async (steps) => {
        const { clock, runs, queue } = setUp(2);
        const asked: [string, number][] = [];
        for (const { key, delayMs, gapMs } of steps) {
          asked.push([key, runs.length]);
          if (delayMs === null) {
            queue.add(key);
          } else {
            queue.addAfter(key, delayMs);
          }
          await clock.advance(gapMs);
        }
        await clock.advance(10_000);
        for (const [key, earlierRuns] of asked) {
          expect(runs.slice(earlierRuns).map(([name]) => name)).toContain(key);
        }
        for (const [, atMs] of runs) {
          const running = runs
            .filter(([, startMs]) => startMs <= atMs && atMs < startMs + 100)
            .map(([key]) => key);
          expect(new Set(running).size).toBe(running.length);
          expect(running.length).toBeLessThanOrEqual(2);
        }
      }),
    );
  });
});

it("a long run of work that never waits gives the event loop a turn", async () => {
  const clock = new VirtualClock();
  const order: string[] = [];
  const queue = new WorkQueue(clock, 1, async (key) => {
    clock.freeze(6);
    order.push(key);
  });
  setImmediate(() => order.push("turn"));
  for (const key of ["a", "b", "c"]) {
    queue.add(key);
  }
  await expect.poll(() => order).toEqual(["a", "b", "turn", "c"]);
});
