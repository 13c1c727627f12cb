// V8 reads these flags each time that it needs them, so they work after start-up, however the process was launched.
import { getHeapStatistics, setFlagsFromString } from "node:v8";

/** The operator's code takes about half of this. */
const LARGE_HEAP_BYTES = 56 * 2 ** 20;
const LOOK_MS = 500;

/** Trades a little CPU for memory. Call it before the operator's modules are loaded. */
export function favourSmallFootprint(): void {
  // By default the heap may grow to four times the cache before it is collected.
  setFlagsFromString("--heap-growing-percent=25");
  // Optimising undici's HTTP parser would take 30 MB for a moment, to speed up a small share of our time.
  setFlagsFromString("--no-wasm-tier-up");
  setFlagsFromString("--no-wasm-dynamic-tiering");
  // A full-grown nursery costs 32 MB and more than halves the time of a list, which pays only in a large cluster.
  setFlagsFromString("--semi-space-growth-factor=1");
  const timer = setInterval(() => {
    if (getHeapStatistics().used_heap_size > LARGE_HEAP_BYTES) {
      setFlagsFromString("--semi-space-growth-factor=2");
      clearInterval(timer);
    }
  }, LOOK_MS).unref();
}
