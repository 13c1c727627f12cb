import { expect, it } from "vitest";
import { backoffMs } from "./backoff.ts";

it.each([
  [0, 100],
  [1, 100],
  [2, 200],
  [4, 800],
  [5, 1000],
  [5000, 1000],
])("after %i failures, pauses for %i ms less up to a fifth", (failures, fullMs) => {
  const pauses = Array.from({ length: 50 }, () => backoffMs({ firstMs: 100, longestMs: 1000 }, failures));
  expect(Math.max(...pauses)).toBeLessThanOrEqual(fullMs);
  expect(Math.min(...pauses)).toBeGreaterThanOrEqual(fullMs * 0.8);
  expect(new Set(pauses).size).toBeGreaterThan(1);
});
