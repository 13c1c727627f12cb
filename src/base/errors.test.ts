import { expect, it } from "vitest";
import { codeOf, messageOf } from "./errors.ts";

it("finds a message in whatever was thrown, also in a failure to reach each of several addresses", () => {
  const thrown = [new Error("one"), "two", new AggregateError([new Error("v6"), new Error("v4")])];
  expect(thrown.map(messageOf)).toEqual(["one", "two", "v6; v4"]);
});

it("finds a system error's code, and takes no number for one", () => {
  const thrown = ["ENOENT", 404].map((code) => Object.assign(new Error(), { code }));
  expect([...thrown, undefined].map(codeOf)).toEqual(["ENOENT", undefined, undefined]);
});
