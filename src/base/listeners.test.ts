import { expect, it, vi } from "vitest";
import { Listeners } from "./listeners.ts";

it("reports a callback that throws, and still calls the others", () => {
  const [onError, later] = [vi.fn(), vi.fn()];
  const listeners = new Listeners<[string]>(onError);
  listeners.add((text) => JSON.parse(text));
  listeners.add(later);
  listeners.emit("{");
  expect(onError).toHaveBeenCalledExactlyOnceWith(expect.any(SyntaxError));
  expect(later).toHaveBeenCalledExactlyOnceWith("{");
});

it("calls back only until the signal aborts", () => {
  const [early, late] = [vi.fn(), vi.fn()];
  const listeners = new Listeners<[number]>(vi.fn());
  const stop = new AbortController();
  listeners.add(early, stop.signal);
  listeners.emit(1);
  stop.abort();
  listeners.add(late, stop.signal);
  listeners.emit(2);
  expect(early.mock.calls).toEqual([[1]]);
  expect(late).not.toHaveBeenCalled();
});
