import fc from "fast-check";
import { expect, test, vi } from "vitest";
import { VirtualClock } from "../../test/support/virtual-clock.ts";
import { silentLogger } from "../base/logger.ts";
import { BATCH_MS, Feed } from "./feed.ts";
import { applyUpdate, NO_TABLES } from "./page/state.ts";
import { HEARTBEAT_MS } from "./protocol.ts";

function setUp() {
  const clock = new VirtualClock();
  const end = new AbortController();
  const log = { ...silentLogger, error: vi.fn() };
  const feed = new Feed({ clock, log, signal: end.signal });
  const pools = new Map();
  const make = vi.fn((name) => pools.get(name));
  const mark = feed.table("pools", make);
  const gone = new AbortController();
  const updates = feed.updates(gone.signal);
  const put = (name, obstacle) => {
    pools.set(name, { name, obstacle });
    mark(name);
  };
  const next = async () => JSON.parse((await updates.next()).value);
  return { clock, end, gone, log, pools, make, mark, put, updates, next };
}

test("a row that changes many times in a batch is made and sent once", async () => {
  const { clock, make, put, next } = setUp();
  expect(await next()).toEqual([]);
  for (let change = 1; change <= 100; change++) {
    put("a", `${change}`);
  }
  await clock.advance(BATCH_MS);
  expect(await next()).toEqual([["pools", "a", { name: "a", obstacle: "100" }]]);
  expect(make).toHaveBeenCalledOnce();
});

test("with nothing new, only a heartbeat is sent", async () => {
  const { clock, mark, put, next } = setUp();
  put("a", "same");
  await clock.advance(BATCH_MS);
  expect(await next()).toHaveLength(1);
  put("a", "same");
  mark("never-there");
  const heard = vi.fn();
  void next().then(heard);
  await clock.advance(HEARTBEAT_MS - 1);
  expect(heard).not.toHaveBeenCalled();
  await clock.advance(1);
  expect(heard).toHaveBeenCalledWith([]);
});

test("a row that cannot be made is logged, and stops no other", async () => {
  const { clock, log, make, put, next } = setUp();
  make.mockImplementationOnce(() => {
    throw new Error("unreadable");
  });
  put("a");
  put("b");
  await clock.advance(BATCH_MS);
  expect(await next()).toEqual([["pools", "b", { name: "b" }]]);
  expect(log.error).toHaveBeenCalledOnce();
});

test.each(["gone", "end"])("a stream that waits ends at once on %s, and leaves no timer", async (cause) => {
  const world = setUp();
  await world.next();
  const waiting = world.updates.next();
  await world.clock.advance(0);
  world[cause].abort();
  expect((await waiting).done).toBe(true);
  expect(world.clock.nextDueInMs).toBe(Infinity);
});

test("however seldom a reader reads, it gets each row once and ends with the true rows", async () => {
  const step = fc.record({
    name: fc.constantFrom("a", "b", "__proto__"),
    obstacle: fc.option(fc.string({ unit: "binary" })),
    reads: fc.boolean(),
  });
  const property = fc.asyncProperty(fc.array(step), async (steps) => {
    const { clock, pools, mark, put, next } = setUp();
    let tables = NO_TABLES;
    const read = async () => {
      const [update] = await Promise.all([next(), clock.advance(HEARTBEAT_MS)]);
      expect(update.length).toBeLessThanOrEqual(3);
      tables = applyUpdate(tables, update);
    };
    for (const { name, obstacle, reads } of steps) {
      if (obstacle === null) {
        pools.delete(name);
        mark(name);
      } else {
        put(name, obstacle);
      }
      await clock.advance(BATCH_MS);
      if (reads) {
        await read();
      }
    }
    await read();
    expect(tables.pools).toEqual(pools);
  });
  await fc.assert(property, { numRuns: 50 });
});
