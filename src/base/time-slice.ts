import { setImmediate } from "node:timers/promises";

const SLICE_MS = 8;

/** For a long computation to await between steps: it gives the event loop a turn every few milliseconds. */
export function timeSlicer(): () => Promise<void> | undefined {
  let sinceMs = performance.now();
  const rest = async (): Promise<void> => {
    await setImmediate();
    sinceMs = performance.now();
  };
  return () => (performance.now() - sinceMs < SLICE_MS ? undefined : rest());
}
