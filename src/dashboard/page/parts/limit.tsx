import type { JSX } from "preact";
import { useState } from "preact/hooks";
import { number } from "../format.ts";

const GROWTH = 5;

/** The first few items, and a button for more if there are any. */
export function useLimit<T>(items: readonly T[], first: number): [shown: T[], more: JSX.Element | undefined] {
  const [steps, setSteps] = useState(0);
  const limit = first * GROWTH ** steps;
  const hidden = items.length - limit;
  const next = Math.min(hidden, limit * (GROWTH - 1));
  // It stays the same button when all is shown, so that the keyboard's focus is not lost.
  const button = (
    <button type="button" class="more" onClick={() => setSteps(hidden > 0 ? steps + 1 : 0)}>
      {hidden > 0 ? `Show ${number(next)} more` : "Show fewer"}
      {hidden > next && ` of ${number(hidden)}`}
    </button>
  );
  return [items.slice(0, limit), items.length > first ? button : undefined];
}
