import fc from "fast-check";
import { expect, it } from "vitest";
import { compareText, countOf, listOf, printable, quote, truncate } from "./text.ts";

it("counts and lists in plain English", () => {
  expect([0, 1, 2].map((count) => countOf(count, "pod"))).toEqual(["0 pods", "1 pod", "2 pods"]);
  expect([[], [1], [1, 2], [1, 2, 3]].map((words) => listOf(words))).toEqual([
    "",
    "1",
    "1 and 2",
    "1, 2 and 3",
  ]);
});

it("shortens only what is too long", () => {
  expect([truncate("abcdef", 6), truncate("abcdefg", 6)]).toEqual(["abcdef", "abc..."]);
});

it("quotes a value on one short line", () => {
  expect([quote("a\nb"), quote(undefined), quote(5)]).toEqual(['"a\\nb"', "nothing", "5"]);
  expect(quote("x".repeat(1000))).toHaveLength(120);
});

it("shows escape sequences and reordering marks instead of obeying them", () => {
  expect(printable("é \r\n  \u001b[2J\u202eb")).toBe("é \\u001b[2J\\u202eb");
  fc.assert(
    fc.property(fc.string({ unit: "binary-ascii" }), (text) => {
      expect(printable(text)).toMatch(/^[ -~]*$/);
    }),
  );
});

it("orders text the same in every locale", () => {
  expect(["b", "ä", "a", "B"].sort(compareText)).toEqual(["B", "a", "b", "ä"]);
});
