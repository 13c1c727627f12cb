// V8 reads these flags each time that it needs them, so they work after start-up, however the process was launched.
import { getHeapStatistics, setFlagsFromString } from "node:v8";

/**
 * The one setting that must be made at launch, as the image does. Node 24 would let the nursery take 128 MB,
 * and then collect the whole heap in place of it.
 */
export const NURSERY_FLAG = "--max-semi-space-size=16";

/** The operator's code takes about half of this. */
const LARGE_HEAP_BYTES = 56 * 2 ** 20;
const BUSY_SHARE = 0.3;
/** Loading our own code is busy too, and says nothing about the cluster. */
const START_UP_SECONDS = 8;
const LOOK_MS = 250;

/** Trades a little CPU for memory. Call it before the operator's modules are loaded. */
export function favourSmallFootprint(): void {
  // By default the heap may grow to four times the cache before it is collected.
  setFlagsFromString("--heap-growing-percent=25");
  // Optimising undici's HTTP parser would take 30 MB for a moment, to speed up a small share of our time.
  setFlagsFromString("--no-wasm-tier-up");
  setFlagsFromString("--no-wasm-dynamic-tiering");
  // A full-grown nursery costs 32 MB and more than halves the time of parsing, which pays only where there is work.
  setFlagsFromString("--semi-space-growth-factor=1");
  whenThereIsWork(() => {
    setFlagsFromString("--semi-space-growth-factor=2");
    setFlagsFromString("--heap-growing-percent=40");
  });
}

function whenThereIsWork(callback: () => void): void {
  let last = performance.eventLoopUtilization();
  const timer = setInterval(() => {
    const isBusy =
      performance.eventLoopUtilization(last).utilization > BUSY_SHARE && process.uptime() > START_UP_SECONDS;
    last = performance.eventLoopUtilization();
    if (isBusy || getHeapStatistics().used_heap_size > LARGE_HEAP_BYTES) {
      clearInterval(timer);
      callback();
    }
  }, LOOK_MS).unref();
}
