// Lists of spans are in order, and no two spans of a list overlap.
import type { Span } from "../protocol.ts";

/** Where both lists are open. Spans that merely touch do not overlap. */
export function intersect(a: readonly Span[], b: readonly Span[]): Span[] {
  const both: Span[] = [];
  let [i, j] = [0, 0];
  for (let x = a[i], y = b[j]; x !== undefined && y !== undefined; x = a[i], y = b[j]) {
    const start = Math.max(x[0], y[0]);
    const end = Math.min(x[1], y[1]);
    if (start < end) {
      both.push([start, end]);
    }
    if (x[1] < y[1]) {
      i++;
    } else {
      j++;
    }
  }
  return both;
}

/** Makes a list of any spans, joining those that are at most `gapMs` apart. */
export function join(spans: readonly Span[], gapMs: number): Span[] {
  const joined: Span[] = [];
  for (const [start, end] of spans.toSorted((a, b) => a[0] - b[0])) {
    const last = joined.at(-1);
    if (last !== undefined && start - last[1] <= gapMs) {
      last[1] = Math.max(last[1], end);
    } else {
      joined.push([start, end]);
    }
  }
  return joined;
}
