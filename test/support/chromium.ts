import { execFile } from "node:child_process";
import { promisify } from "node:util";
import { type Browser, chromium } from "playwright-core";
import { findOnPath } from "../../src/sandbox/binaries/programs.ts";

const NAMES = ["chromium", "chromium-browser", "google-chrome", "google-chrome-stable"];

const HOW_TO_GET_IT =
  'The browser tests need Chromium: run "sudo apt-get install chromium", or set BREAKWATER_CHROMIUM to the path of Chromium or Chrome.';

function findChromium(): string | undefined {
  return process.env.BREAKWATER_CHROMIUM || NAMES.map((name) => findOnPath(name, process.env)).find(Boolean);
}

/** Only as root where there is apt, as in a fresh container. Anyone else decides for themselves. */
async function installChromium(): Promise<string | undefined> {
  if (process.getuid?.() !== 0 || findOnPath("apt-get", process.env) === undefined) {
    return undefined;
  }
  console.log("Installing Chromium with apt-get...");
  const options = { env: { ...process.env, DEBIAN_FRONTEND: "noninteractive" }, maxBuffer: 2 ** 26 };
  const apt = (...args: string[]) =>
    promisify(execFile)("apt-get", ["-qq", "-o", "DPkg::Lock::Timeout=120", ...args], options);
  // One source that fails must not keep us from the others. If ours did, the install says so.
  await apt("update").catch(() => undefined);
  await apt("install", "--no-install-recommends", "chromium").catch((cause: unknown) => {
    throw new Error(HOW_TO_GET_IT, { cause });
  });
  return findChromium();
}

export async function launchChromium(): Promise<Browser> {
  const executablePath = findChromium() ?? (await installChromium());
  if (executablePath === undefined) {
    throw new Error(HOW_TO_GET_IT);
  }
  return chromium.launch({ executablePath, args: ["--disable-gpu", "--disable-quic", "--disable-lcd-text"] });
}
