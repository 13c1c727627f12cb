// Keeps the docs, the alerts and the dashboard in step with the metrics that the code declares.
import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { parse } from "yaml";
import { compareText } from "../../src/base/text.ts";

const ALERTS = "charts/breakwater/files/alerts.yaml";
const DASHBOARD = "charts/breakwater/files/dashboard.json";

function read(path) {
  return readFileSync(path, "utf8");
}

function readAll(folder, pattern) {
  const paths = readdirSync(folder, { recursive: true }).filter((path) => pattern.test(path));
  return paths.map((path) => read(join(folder, path))).join("\n");
}

function captures(text, pattern) {
  return [...text.matchAll(pattern)].map((match) => match[1]);
}

function metricsIn(text) {
  return captures(text, /\bbreakwater_([a-z_]*[a-z])\b/g).map((name) =>
    name.replace(/_(bucket|sum|count)$/, ""),
  );
}

// A metric's name is always followed by its help.
const declared = captures(
  readAll("src", /(?<!\.test)\.ts$/),
  /(?:name: (?="\w+",\s*help: )|gauge\(\s*)"(\w+)"/g,
);
const docs = readAll("docs", /\.md$/);

/** The first heading of a table of metrics is "Metric", or the prefix that its names share. */
function metricsListedIn(paragraph) {
  const [header, prefix = ""] = /^\| (?:Metric|`breakwater_(\w+)`) \|/.exec(paragraph) ?? [];
  const firstCells = header ? captures(paragraph, /\n\| (`[^|]*)\|/g) : [];
  return captures(firstCells.join(), /`(?:breakwater_)?(\w+)`/g).map((name) => prefix + name);
}

test("every metric has one row in the docs", () => {
  const listed = docs.split("\n\n").flatMap(metricsListedIn);
  expect(declared).toContain("leader");
  expect(listed.sort(compareText)).toEqual([...new Set(declared)].sort(compareText));
});

test.for([
  ["the docs", docs],
  ["the alerts", read(ALERTS)],
  ["the dashboard", read(DASHBOARD)],
])("%s name no metric that does not exist", ([_where, text]) => {
  expect(metricsIn(text).filter((name) => !declared.includes(name))).toEqual([]);
});

test("every alert has one row in the docs", () => {
  const alerts = parse(read(ALERTS)).groups.flatMap((group) => group.rules.map((rule) => rule.alert));
  expect(captures(docs, /^\| `(Breakwater[A-Z]\w+)` \|/gm)).toEqual(alerts);
});
