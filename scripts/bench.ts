// Runs the named benchmarks, or all of them, one at a time. Each rewrites its part of docs/performance.md.
import { spawnSync } from "node:child_process";
import { readdirSync } from "node:fs";

const known = readdirSync("bench").flatMap((file) => /^(.*)\.ts$/.exec(file)?.[1] ?? []);
const asked = process.argv.slice(2);
const unknown = asked.filter((name) => !known.includes(name));
if (unknown.length > 0) {
  console.error(`There is no benchmark ${unknown.join(" or ")}. Choose from: ${known.join(", ")}.`);
  process.exit(2);
}
for (const name of asked.length > 0 ? asked : known) {
  console.log(`\nRunning ${name}...`);
  const { status } = spawnSync(process.execPath, ["--import", "tsx", `bench/${name}.ts`], {
    stdio: "inherit",
  });
  process.exitCode ||= status === 0 ? 0 : 1;
}
