import { execFileSync } from "node:child_process";
import { createHash } from "node:crypto";
import { once } from "node:events";
import {
  mkdirSync,
  mkdtempSync,
  readdirSync,
  readFileSync,
  rmSync,
  symlinkSync,
  writeFileSync,
} from "node:fs";
import { createServer } from "node:http";
import { tmpdir } from "node:os";
import { basename, dirname, join } from "node:path";
import { beforeEach, expect, onTestFinished, test, vi } from "vitest";
import { findBinaries } from "./find.ts";
import { findOnPath, missingPrograms, PROGRAMS } from "./programs.ts";
import { ETCD_VERSION } from "./releases.ts";

let root;
let env;

beforeEach(() => {
  root = mkdtempSync(join(tmpdir(), "binaries-test-"));
  env = { XDG_CACHE_HOME: join(root, "cache"), PATH: join(root, "path") };
  mkdirSync(env.PATH);
  vi.stubEnv("no_proxy", "127.0.0.1");
  return () => {
    vi.unstubAllEnvs();
    rmSync(root, { recursive: true });
  };
});

const cached = () => readdirSync(join(root, "cache", "breakwater"));
const sha256 = (data) => createHash("sha256").update(data).digest("hex");

function writeProgram(path, script = "") {
  mkdirSync(dirname(path), { recursive: true });
  writeFileSync(path, `#!/bin/sh\n${script}\n`, { mode: 0o755 });
}

function fakeConda(
  script = `mkdir -p "$4/bin"; for p in ${PROGRAMS.join(" ")}; do cp "$0" "$4/bin/$p"; done`,
) {
  for (const tool of ["mkdir", "cp"]) {
    symlinkSync(findOnPath(tool, process.env), join(env.PATH, tool));
  }
  writeProgram(join(env.PATH, "mamba"), `echo "$@" >> "${root}/calls"; ${script}`);
}

/** Lays out files as the two release sites do, each behind a redirect. */
async function releaseSites(send = (_name, response, body) => response.end(body)) {
  const folder = `etcd-v${ETCD_VERSION}-linux-${process.arch === "x64" ? "amd64" : process.arch}`;
  writeProgram(join(root, folder, "etcd"));
  const archive = execFileSync("tar", ["-czf", "-", "-C", root, folder]);
  const files = {
    [`${folder}.tar.gz`]: archive,
    SHA256SUMS: `00  other.zip\n${sha256(archive)}  ${folder}.tar.gz\n`,
  };
  for (const program of PROGRAMS) {
    Object.assign(files, { [program]: program, [`${program}.sha256`]: sha256(program) });
  }
  const server = createServer((request, response) => {
    const name = basename(request.url);
    if (request.url.startsWith("/files/")) {
      send(name, response, files[name]);
    } else {
      response.writeHead(302, { location: `/files/${name}` }).end();
    }
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => server.close().closeAllConnections());
  const url = `http://127.0.0.1:${server.address().port}`;
  return { platform: "linux", sites: { kubernetes: url, etcd: url } };
}

test("BREAKWATER_BIN_DIR is used as it is, and what it lacks is named", async () => {
  const options = { env: { ...env, BREAKWATER_BIN_DIR: root }, platform: "darwin" };
  for (const program of PROGRAMS.filter((name) => name !== "etcd")) {
    writeProgram(join(root, program));
  }
  await expect(findBinaries(options)).rejects.toThrow(/has no etcd\. Add what is missing/);
  writeProgram(join(root, "etcd"));
  expect(await findBinaries(options)).toBe(root);
});

test("a conda client is asked once, for the version that is wanted", async () => {
  fakeConda();
  const options = { env: { ...env, BREAKWATER_KUBERNETES_VERSION: "v1.31.2" }, platform: "darwin" };
  expect(missingPrograms(await findBinaries(options))).toEqual([]);
  await findBinaries(options);
  expect(readFileSync(join(root, "calls"), "utf8").trim().split("\n")).toEqual([
    expect.stringContaining("--channel conda-forge kubernetes-server=1.31.2 kubernetes-client=1.31.2 etcd"),
  ]);
});

test("installations at the same time end with one whole copy, and a damaged one is replaced", async () => {
  fakeConda();
  const find = () => findBinaries({ env, platform: "darwin" });
  const found = await Promise.all([find(), find(), find()]);
  expect(new Set(found).size).toBe(1);
  expect(cached()).toHaveLength(1);
  rmSync(join(found[0], "etcd"));
  expect(missingPrograms(await find())).toEqual([]);
});

test("the releases serve where conda fails", async () => {
  fakeConda("exit 1");
  const progress = vi.fn();
  const binDir = await findBinaries({ env, progress, ...(await releaseSites()) });
  expect(missingPrograms(binDir)).toEqual([]);
  expect(readFileSync(join(binDir, "kubectl"), "utf8")).toBe("kubectl");
  expect(progress).toHaveBeenCalledWith("Downloading kube-apiserver");
});

test("a download that does not match its checksum is refused, and nothing is kept", async () => {
  const sites = await releaseSites((name, response, body) =>
    response.end(name === "kubectl" ? "other" : body),
  );
  await expect(findBinaries({ env, ...sites })).rejects.toThrow(
    /kubectl does not match its published checksum/,
  );
  expect(cached()).toEqual([]);
});

test("an abort in the middle of a download leaves nothing", async () => {
  const abort = new AbortController();
  const sites = await releaseSites((name, response, body) =>
    name === "kube-scheduler"
      ? response.write("half", () => abort.abort(new Error("enough")))
      : response.end(body),
  );
  await expect(findBinaries({ env, ...sites, signal: abort.signal })).rejects.toThrow(/^enough$/);
  expect(cached()).toEqual([]);
});

test("a failing conda client is quoted", async () => {
  fakeConda("echo nothing provides that; exit 1");
  await expect(findBinaries({ env, platform: "darwin" })).rejects.toThrow(
    /mamba failed: nothing provides that/,
  );
});

test.each([
  ["darwin", {}, /no conda client on PATH\)\. Put micromamba on PATH, or set BREAKWATER_BIN_DIR/],
  ["win32", {}, /Use WSL/],
  ["darwin", { BREAKWATER_KUBERNETES_VERSION: "../x" }, /Give a full version/],
])("on %s with %j the remedy is named", async (platform, variables, message) => {
  await expect(findBinaries({ env: { ...env, ...variables }, platform })).rejects.toThrow(message);
});
