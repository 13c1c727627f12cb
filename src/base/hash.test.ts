import fc from "fast-check";
import { expect, it } from "vitest";
import { sameData, shortHash } from "./hash.ts";

it("gives the same hash whatever the order of keys", () => {
  fc.assert(
    fc.property(fc.dictionary(fc.string(), fc.jsonValue()), (data) => {
      const reversed = Object.fromEntries(Object.entries(data).reverse());
      expect(shortHash({ nested: reversed })).toBe(shortHash({ nested: data }));
    }),
  );
});

it("keeps its hashes from one release to the next, because they are in the names of pods", () => {
  // The start of the SHA-256 of {"a":1,"b":"2"}.
  expect(shortHash({ b: 2n, a: 1 })).toBe("f5906d3905fc");
});

it.each([
  [{ a: 1, b: undefined }, { a: 1 }, true],
  [{ a: null }, {}, false],
  [[1, 2], [2, 1], false],
  [{ at: new Date(1) }, { at: new Date(2) }, false],
])("compares %j with %j as stored data", (a, b, same) => {
  expect(sameData(a, b)).toBe(same);
});
