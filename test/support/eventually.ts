import { vi } from "vitest";

export const PATIENCE_MS = 90_000;

/** Retries until the assertions hold. Unlike `expect.poll`, it works in hooks and in tests that run side by side. */
export function expectEventually<T>(check: () => Promise<T>): Promise<T> {
  return vi.waitFor(check, { timeout: PATIENCE_MS, interval: 200 });
}
