import { mkdir, rename, rm } from "node:fs/promises";
import { homedir } from "node:os";
import { dirname, join, resolve } from "node:path";
import { codeOf, messageOf, UsageError, UserError } from "../../base/errors.ts";
import { listOf, quote } from "../../base/text.ts";
import { scratchDirectory } from "../processes.ts";
import { findCondaClient, installWithConda } from "./conda.ts";
import { type Installation, missingPrograms, PROGRAMS } from "./programs.ts";
import { installFromReleases, OFFICIAL_SITES, type ReleaseSites } from "./releases.ts";

export const DEFAULT_KUBERNETES_VERSION = "1.34.3";

export interface BinaryOptions {
  env?: NodeJS.ProcessEnv;
  platform?: NodeJS.Platform;
  sites?: ReleaseSites;
  progress?: (message: string) => void;
  signal?: AbortSignal;
}

type Installer = (installation: Installation) => Promise<void>;

/** The folder with the control plane's programs. It installs them into the user's cache if it must. */
export async function findBinaries(options: BinaryOptions = {}): Promise<string> {
  const { env = process.env, platform = process.platform, progress = () => undefined, signal } = options;
  if (platform === "win32") {
    throw new UserError("the Kubernetes control plane does not run on Windows. Use WSL.");
  }
  if (env.BREAKWATER_BIN_DIR) {
    return checkGivenFolder(resolve(env.BREAKWATER_BIN_DIR));
  }
  const version = versionFrom(env);
  const cache = env.XDG_CACHE_HOME || join(env.HOME ?? homedir(), ".cache");
  const home = resolve(cache, "breakwater", `kubernetes-${version}-${platform}-${process.arch}`);
  const binDir = join(home, "bin");
  const installers = installersFor(env, platform, options.sites ?? OFFICIAL_SITES);
  const failures: string[] = [];
  for (const installer of installers) {
    if (missingPrograms(binDir).length > 0) {
      await install(installer, home, { version, env, progress, signal }).catch((error: unknown) => {
        signal?.throwIfAborted();
        failures.push(messageOf(error));
      });
    }
  }
  if (missingPrograms(binDir).length > 0) {
    const cause = failures.join("; ") || "there is no conda client on PATH";
    throw new UserError(
      `cannot get Kubernetes ${version} (${cause}). Put micromamba on PATH, or set BREAKWATER_BIN_DIR to a folder with ${listOf(PROGRAMS)}.`,
    );
  }
  return binDir;
}

function checkGivenFolder(binDir: string): string {
  const missing = missingPrograms(binDir);
  if (missing.length > 0) {
    throw new UserError(
      `BREAKWATER_BIN_DIR (${binDir}) has no ${listOf(missing, "or")}. Add what is missing, or unset the variable to have it installed.`,
    );
  }
  return binDir;
}

function versionFrom(env: NodeJS.ProcessEnv): string {
  const given = env.BREAKWATER_KUBERNETES_VERSION || DEFAULT_KUBERNETES_VERSION;
  if (!/^v?\d+\.\d+\.\d+$/.test(given)) {
    throw new UsageError(
      `BREAKWATER_KUBERNETES_VERSION is ${quote(given)}. Give a full version, such as ${DEFAULT_KUBERNETES_VERSION}.`,
    );
  }
  return given.replace(/^v/, "");
}

function installersFor(env: NodeJS.ProcessEnv, platform: string, sites: ReleaseSites): Installer[] {
  const client = findCondaClient(env);
  const installers: Installer[] = [];
  if (client !== undefined) {
    installers.push((installation) => installWithConda(client, installation));
  }
  if (platform === "linux") {
    installers.push((installation) => installFromReleases(sites, installation));
  }
  return installers;
}

/** Installs beside the cache and renames, so that nobody ever sees half an installation. */
async function install(
  installer: Installer,
  home: string,
  rest: Omit<Installation, "directory">,
): Promise<void> {
  await mkdir(dirname(home), { recursive: true });
  const scratch = scratchDirectory(`${home}.partial-`);
  try {
    const directory = join(scratch.path, "new");
    await mkdir(directory);
    await installer({ ...rest, directory });
    const missing = missingPrograms(join(directory, "bin"));
    if (missing.length > 0) {
      throw new Error(`the installation lacks ${listOf(missing)}`);
    }
    await publish(directory, home);
  } finally {
    await scratch.remove();
  }
}

async function publish(directory: string, home: string): Promise<void> {
  try {
    await rename(directory, home);
  } catch (error) {
    if (codeOf(error) !== "ENOTEMPTY" && codeOf(error) !== "EEXIST") {
      throw error;
    }
    // Either another process was first, and its copy serves, or the cache is damaged.
    if (missingPrograms(join(home, "bin")).length > 0) {
      await rm(home, { recursive: true, force: true });
      await rename(directory, home);
    }
  }
}
