import { rename } from "node:fs/promises";
import { basename, join } from "node:path";
import { onAbort } from "../../base/signals.ts";
import { Child } from "../processes.ts";
import { findOnPath, type Installation } from "./programs.ts";

const CLIENTS = ["micromamba", "mamba", "conda"];
const PROGRESS_EVERY_MS = 5000;

export function findCondaClient(env: NodeJS.ProcessEnv): string | undefined {
  return CLIENTS.map((client) => findOnPath(client, env)).find((path) => path !== undefined);
}

export async function installWithConda(client: string, installation: Installation): Promise<void> {
  const { directory, version, env, progress, signal } = installation;
  const name = basename(client);
  const prefix = join(directory, "env");
  const packages = [`kubernetes-server=${version}`, `kubernetes-client=${version}`, "etcd"];
  progress(`Installing Kubernetes ${version} and etcd from conda-forge with ${name} (needed once)`);
  const child = new Child({
    name,
    command: client,
    args: [
      "create",
      "--yes",
      "--prefix",
      prefix,
      "--override-channels",
      "--channel",
      "conda-forge",
      ...packages,
    ],
    logPath: join(directory, "install.log"),
    env,
  });
  const startMs = performance.now();
  const ticker = setInterval(() => {
    progress(`Still installing, ${Math.round((performance.now() - startMs) / 1000)} s so far`);
  }, PROGRESS_EVERY_MS);
  const stopListening = onAbort(signal, () => void child.stop());
  const outcome = await child.exited;
  clearInterval(ticker);
  stopListening();
  if (outcome !== 0) {
    throw new Error(`${name} failed: ${child.lastWords()}`);
  }
  // The programs find their libraries by a path relative to themselves, so the two folders move together.
  await rename(join(prefix, "bin"), join(directory, "bin"));
  await rename(join(prefix, "lib"), join(directory, "lib")).catch(() => undefined);
}
