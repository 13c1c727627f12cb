import { expect, it } from "vitest";
import { decodeText } from "./decode.ts";

const TEXT = "name: é🌊";

it.each([
  ["UTF-8", Buffer.from(TEXT)],
  ["UTF-8 with a byte-order mark", Buffer.from(`\ufeff${TEXT}`)],
  ["little-endian UTF-16", Buffer.from(`\ufeff${TEXT}`, "utf16le")],
  ["big-endian UTF-16", Buffer.from(`\ufeff${TEXT}`, "utf16le").swap16()],
])("decodes %s", (_encoding, bytes) => {
  expect(decodeText(bytes)).toBe(TEXT);
});
