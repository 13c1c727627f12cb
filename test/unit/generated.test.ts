import { readFileSync } from "node:fs";
import { expect, test } from "vitest";
import { generatedFiles } from "../../scripts/generated-files.ts";

test.for(Object.entries(await generatedFiles()))('%s is what "npm run generate" makes', ([path, content]) => {
  expect(readFileSync(path, "utf8")).toBe(content);
});
