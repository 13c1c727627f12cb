import { execFile } from "node:child_process";
import { mkdir, rename } from "node:fs/promises";
import { homedir } from "node:os";
import { dirname, join } from "node:path";
import { fileURLToPath } from "node:url";
import { promisify } from "node:util";
import { parseAllDocuments } from "yaml";
import { findCondaClient } from "../../src/sandbox/binaries/conda.ts";
import { findOnPath } from "../../src/sandbox/binaries/programs.ts";
import { scratchDirectory } from "../../src/sandbox/processes.ts";

type Labels = Record<string, string>;

export const CHART = fileURLToPath(new URL("../../charts/breakwater", import.meta.url));

export interface Rendered {
  apiVersion: string;
  kind: string;
  metadata: { name: string; namespace?: string; labels?: Labels; annotations?: Labels };
}

const run = promisify(execFile);
const CACHE = join(process.env.XDG_CACHE_HOME || join(homedir(), ".cache"), "breakwater", "helm");

let found: Promise<string> | undefined;

/** Helm from `BREAKWATER_BIN_DIR`, PATH or the user's cache, into which it is installed if need be. */
export function findHelm(): Promise<string> {
  const folders = [process.env.BREAKWATER_BIN_DIR, process.env.PATH, CACHE];
  const present = folders.map((PATH) => findOnPath("helm", { PATH })).find(Boolean);
  found ??= present === undefined ? installHelm() : Promise.resolve(present);
  return found;
}

async function installHelm(): Promise<string> {
  const client = findCondaClient(process.env);
  if (client === undefined) {
    throw new Error("the chart needs Helm. Put helm on PATH, or micromamba to have it installed.");
  }
  await mkdir(dirname(CACHE), { recursive: true });
  const scratch = scratchDirectory(`${CACHE}.partial-`);
  try {
    const prefix = join(scratch.path, "env");
    await run(client, [
      "create",
      "-y",
      "-p",
      prefix,
      "--override-channels",
      "-c",
      "conda-forge",
      "kubernetes-helm",
    ]);
    await mkdir(CACHE, { recursive: true });
    await rename(join(prefix, "bin", "helm"), join(CACHE, "helm"));
    return join(CACHE, "helm");
  } finally {
    await scratch.remove();
  }
}

/** Resolves with its output. `values` go in as a values file. */
export async function helm(args: readonly string[], values?: object): Promise<string> {
  const options = { timeout: 120_000, maxBuffer: 2 ** 26 };
  const running = run(await findHelm(), values ? [...args, "--values=-"] : args, options);
  running.child.stdin?.on("error", () => undefined).end(JSON.stringify(values ?? {}));
  return (await running).stdout;
}

/** The chart's objects, without a cluster. */
export async function render(
  args: readonly string[],
  values: object = {},
  chart = CHART,
): Promise<Rendered[]> {
  const text = await helm(["template", "breakwater", chart, "--kube-version=1.34.0", ...args], values);
  const objects = parseAllDocuments(text, { version: "1.1" }).map((document) => document.toJS());
  return objects.filter((object) => object !== null);
}
