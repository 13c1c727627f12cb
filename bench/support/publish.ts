import { availableParallelism, cpus, totalmem } from "node:os";
import { writeFiles } from "../../scripts/generated-files.ts";
import { generate } from "../../scripts/generators/performance.ts";
import { markdownTable } from "../../scripts/markdown.ts";
import type { Result, StoredResult } from "./result.ts";

/** Prints the result of bench/<name>.ts, stores it, and rewrites docs/performance.md. */
export function publish(name: string, result: Result): void {
  console.log(`\n${result.title}\n\n${markdownTable(result.table.header, result.table.rows)}\n`);
  for (const { measure, measured, target, met } of result.headlines) {
    console.log(`${met ? "met   " : "MISSED"} ${measure}: ${measured} (target: ${target})`);
  }
  const hardware = `${availableParallelism()} cores (${cpus()[0]?.model.trim()}), ${Math.round(totalmem() / 2 ** 30)} GiB`;
  const stored: StoredResult = { ...result, machine: `${hardware}, Node ${process.versions.node}` };
  writeFiles({ [`bench/results/${name}.json`]: `${JSON.stringify(stored, undefined, 2)}\n` });
  writeFiles(generate());
}
