// Brings a checkout to a runnable state. Plain JavaScript, because it runs before anything is installed.
import { spawnSync } from "node:child_process";
import { statSync } from "node:fs";

function modifiedMs(path) {
  return statSync(path, { throwIfNoEntry: false })?.mtimeMs ?? 0;
}

function npm(step, ...args) {
  console.log(`${step}...`);
  const { status } = spawnSync("npm", args, { stdio: "inherit" });
  if (status !== 0) {
    console.error(`"npm ${args.join(" ")}" failed. Mend the error above and try again.`);
    process.exit(1);
  }
}

if (modifiedMs("node_modules/.package-lock.json") < modifiedMs("package-lock.json")) {
  npm("Installing dependencies", "ci", "--include=dev", "--ignore-scripts");
}
npm("Building", "run", "--silent", "build");
