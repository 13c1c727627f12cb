import { readFileSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { Child } from "../../src/sandbox/processes.ts";
import { waitFor } from "../../src/sandbox/wait.ts";

const MAIN = fileURLToPath(new URL("../../dist/main.js", import.meta.url));

let started = 0;

/** A built command in a process of its own, with its output in a file of the folder. */
export class BuiltCommand extends Child {
  constructor(folder: string, args: readonly string[]) {
    const logPath = join(folder, `command-${++started}.log`);
    super({
      name: "breakwater",
      command: process.execPath,
      args: [MAIN, ...args],
      logPath,
      env: process.env,
    });
  }

  get output(): string {
    return readFileSync(this.spec.logPath, "utf8");
  }

  /** Waits until the output matches, and returns the pattern's first group. */
  async printed(pattern: RegExp): Promise<string> {
    await waitFor(`the output ${pattern}`, () => !this.running || pattern.test(this.output));
    const found = pattern.exec(this.output)?.[1];
    if (found === undefined) {
      throw new Error(`the command ended without printing ${pattern}: ${this.output}`);
    }
    return found;
  }
}

export async function spawnDashboard(folder: string, kubeconfig: string, port = 0) {
  const command = new BuiltCommand(folder, ["dashboard", `--kubeconfig=${kubeconfig}`, `--port=${port}`]);
  return { command, url: await command.printed(/ is at (\S+)\n/) };
}
