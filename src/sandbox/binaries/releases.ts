import { execFile } from "node:child_process";
import { createHash } from "node:crypto";
import { createWriteStream } from "node:fs";
import { mkdir, rm } from "node:fs/promises";
import { basename, join } from "node:path";
import { pipeline } from "node:stream/promises";
import { promisify } from "node:util";
import { type Dispatcher, EnvHttpProxyAgent, interceptors, request } from "undici";
import { messageOf } from "../../base/errors.ts";
import { type Installation, KUBERNETES_PROGRAMS } from "./programs.ts";

export interface ReleaseSites {
  kubernetes: string;
  etcd: string;
}

export const OFFICIAL_SITES: ReleaseSites = {
  kubernetes: "https://dl.k8s.io/release",
  etcd: "https://github.com/etcd-io/etcd/releases/download",
};

export const ETCD_VERSION = "3.5.21";
const SILENCE_MS = 30_000;
const PROGRESS_EVERY_MS = 3000;

interface Downloads extends Installation {
  dispatcher: Dispatcher;
}

/** Linux only: the server programs are released for nothing else. */
export async function installFromReleases(sites: ReleaseSites, installation: Installation): Promise<void> {
  const agent = new EnvHttpProxyAgent({ headersTimeout: SILENCE_MS, bodyTimeout: SILENCE_MS });
  const downloads = {
    ...installation,
    dispatcher: agent.compose(interceptors.redirect({ maxRedirections: 5 })),
  };
  const arch = process.arch === "x64" ? "amd64" : process.arch;
  const binDir = join(installation.directory, "bin");
  await mkdir(binDir, { recursive: true });
  try {
    for (const program of KUBERNETES_PROGRAMS) {
      const url = `${sites.kubernetes}/v${installation.version}/bin/linux/${arch}/${program}`;
      await download(url, `${url}.sha256`, join(binDir, program), downloads);
    }
    await installEtcd(`${sites.etcd}/v${ETCD_VERSION}`, arch, downloads);
  } finally {
    await agent.destroy();
  }
}

async function installEtcd(site: string, arch: string, downloads: Downloads): Promise<void> {
  const folder = `etcd-v${ETCD_VERSION}-linux-${arch}`;
  const archive = join(downloads.directory, `${folder}.tar.gz`);
  await download(`${site}/${folder}.tar.gz`, `${site}/SHA256SUMS`, archive, downloads);
  const args = ["-xzf", archive, "-C", join(downloads.directory, "bin"), "--strip-components=1"];
  await promisify(execFile)("tar", [...args, `${folder}/etcd`], { signal: downloads.signal });
  await rm(archive);
}

async function download(url: string, sumsUrl: string, path: string, downloads: Downloads): Promise<void> {
  const name = basename(path);
  downloads.progress(`Downloading ${name}`);
  const expected = checksumIn(await (await get(sumsUrl, downloads)).text(), name);
  const hash = createHash("sha256");
  let bytes = 0;
  const ticker = setInterval(() => {
    downloads.progress(`Downloading ${name}, ${Math.round(bytes / 1e6)} MB so far`);
  }, PROGRESS_EVERY_MS);
  async function* measure(chunks: AsyncIterable<Buffer>): AsyncGenerator<Buffer> {
    for await (const chunk of chunks) {
      hash.update(chunk);
      bytes += chunk.length;
      yield chunk;
    }
  }
  try {
    await pipeline(await get(url, downloads), measure, createWriteStream(path, { mode: 0o755 }));
  } finally {
    clearInterval(ticker);
  }
  if (hash.digest("hex") !== expected) {
    throw new Error(`${url} does not match its published checksum`);
  }
}

async function get(url: string, { dispatcher, signal }: Downloads): Promise<Dispatcher.ResponseData["body"]> {
  const response = await request(url, { dispatcher, signal }).catch((error: unknown) => {
    throw new Error(`cannot download ${url}: ${messageOf(error)}`);
  });
  if (response.statusCode !== 200) {
    await response.body.dump();
    throw new Error(`${url} answered ${response.statusCode}`);
  }
  return response.body;
}

/** Reads a bare digest, or the line for this file in the output of `sha256sum`. */
function checksumIn(text: string, name: string): string | undefined {
  const lines = text.trim().split("\n");
  const entries = lines.map((line) => line.trim().split(/\s+\*?/));
  return entries.find(([, file]) => file === undefined || file === name)?.[0];
}
