import { expect, it } from "vitest";
import { createLogger } from "./logger.ts";

it("writes one JSON object a line, from its level up, with a child's fields and an error's stack", () => {
  const lines: string[] = [];
  const log = createLogger("warn", { write: (line) => lines.push(line) }).child({ job: "warmup" });
  log.info({}, "quiet");
  log.error({ err: new Error("why") }, "two\nlines");
  expect(lines).toEqual([expect.stringMatching(/^[^\n]+\n$/)]);
  expect(JSON.parse(lines[0]!)).toMatchObject({
    level: "error",
    time: expect.stringMatching(/^\d{4}-.*Z$/),
    job: "warmup",
    msg: "two\nlines",
    err: { message: "why", stack: expect.stringContaining("logger.test.ts") },
  });
});
