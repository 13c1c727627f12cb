import { expect, it } from "vitest";
import { VirtualClock } from "../../test/support/virtual-clock.ts";
import { sleep } from "./clock.ts";
import { forEachLimited } from "./concurrency.ts";

it("starts an item as soon as one of the limited places is free", async () => {
  const clock = new VirtualClock();
  const startedAt: number[] = [];
  const done = forEachLimited([100, 10, 10, 10], 2, (takesMs) => {
    startedAt.push(clock.monotonicMs());
    return sleep(clock, takesMs);
  });
  await clock.advance(100);
  await done;
  expect(startedAt).toEqual([0, 0, 10, 20]);
});

it("runs every item though some fail, then throws the first failure", async () => {
  const seen: number[] = [];
  const done = forEachLimited([1, 2, 3], 1, async (item) => {
    seen.push(item);
    throw new Error(`item ${item}`);
  });
  await expect(done).rejects.toThrow("item 1");
  expect(seen).toEqual([1, 2, 3]);
});
