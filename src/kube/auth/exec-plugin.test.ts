import { readFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, it } from "vitest";
import { authority, base64, clientCertificate, secureServer } from "../../../test/support/secure-server.ts";
import { UserError } from "../../base/errors.ts";

const API_VERSION = "client.authentication.k8s.io/v1";
/** Notes each run, and prints what the test has put beside it. */
const PLUGIN = `#!/bin/sh
echo "$1 $PROFILE $KUBERNETES_EXEC_INFO" >> "\${0%/*}/runs"
read -r answer < "\${0%/*}/answer"
printf %s "$answer"
`;

async function setUp(exec = {}, cluster = {}, script = PLUGIN) {
  const context = await secureServer();
  context.write("plugin", script, 0o700);
  const user = { exec: { apiVersion: API_VERSION, command: "./plugin", ...exec } };
  return {
    ...context,
    whoAmI: await context.connectAs(user, cluster),
    issue: (status: object) => context.write("answer", JSON.stringify({ status })),
    runs: () => readFileSync(join(context.directory, "runs"), "utf8").trimEnd().split("\n"),
    expiryIn: (ms: number) => new Date(context.clock.now().getTime() + ms).toISOString(),
  };
}

describe("a credential plugin", () => {
  it("runs once for many requests, and again shortly before its token expires", async () => {
    const { whoAmI, issue, runs, expiryIn, clock } = await setUp();
    issue({ token: "first", expirationTimestamp: expiryIn(900_000) });
    await Promise.all([whoAmI(), whoAmI(), whoAmI()]);
    issue({ token: "second" });
    await clock.advance(889_000);
    expect(await whoAmI()).toEqual({ token: "first" });
    await clock.advance(1000);
    expect(await whoAmI()).toEqual({ token: "second" });
    expect(runs()).toHaveLength(2);
  });

  it("does not run for each request when it hands out a token that has nearly expired", async () => {
    const { whoAmI, issue, runs, expiryIn } = await setUp();
    issue({ token: "short", expirationTimestamp: expiryIn(8000) });
    await whoAmI();
    await whoAmI();
    expect(runs()).toHaveLength(1);
  });

  it("runs once more when many requests meet a 401", async () => {
    const { whoAmI, issue, runs, revoked } = await setUp();
    issue({ token: "first" });
    await whoAmI();
    issue({ token: "second" });
    revoked.add("first");
    expect(await Promise.all([whoAmI(), whoAmI()])).toEqual([{ token: "second" }, { token: "second" }]);
    expect(runs()).toHaveLength(2);
  });

  it("is not asked for ever when its new token is refused too", async () => {
    const { whoAmI, issue, revoked, server } = await setUp();
    issue({ token: "first" });
    await whoAmI();
    issue({ token: "second" });
    revoked.add("first").add("second");
    await expect(whoAmI()).rejects.toMatchObject({ code: 401 });
    expect(server.visits).toHaveLength(3);
  });

  it("can hand out certificates, and a new one is used on new connections", async () => {
    const { whoAmI, issue, expiryIn, clock } = await setUp();
    for (const name of ["alice", "bob"]) {
      const { cert, key } = await clientCertificate(name);
      issue({ clientCertificateData: cert, clientKeyData: key, expirationTimestamp: expiryIn(60_000) });
      expect((await whoAmI()).peer).toBe(name);
      await clock.advance(60_000);
    }
  });

  it("gets its arguments, its environment and, if it asks, the cluster", async () => {
    const { whoAmI, issue, runs, server } = await setUp(
      { args: ["$arg"], env: [{ name: "PROFILE", value: "prod" }], provideClusterInfo: true },
      { extensions: [{ name: "client.authentication.k8s.io/exec", extension: { audience: "a" } }] },
    );
    issue({ token: "t" });
    await whoAmI();
    const [argument, profile, info] = runs()[0]!.split(" ");
    const cluster = {
      server: server.url,
      "certificate-authority-data": base64(authority.cert),
      config: { audience: "a" },
    };
    expect([argument, profile]).toEqual(["$arg", "prod"]);
    expect(JSON.parse(info!)).toEqual({
      apiVersion: API_VERSION,
      kind: "ExecCredential",
      spec: { interactive: false, cluster },
    });
  });

  it("is tried again after a failure", async () => {
    const { whoAmI, issue } = await setUp();
    issue({});
    await expect(whoAmI()).rejects.toThrow("printed no ExecCredential");
    issue({ token: "t" });
    expect(await whoAmI()).toEqual({ token: "t" });
  });

  it.each([
    [
      "was not found. Install it from there.",
      { command: "./gone", installHint: "Install it\nfrom there.\n" },
      "",
    ],
    ["cannot be run. Make it executable.", { command: "./config" }, ""],
    [
      "failed: Token has expired. Run it by hand",
      { args: ["SECRET"] },
      "printf 'Token has\\nexpired' >&2; exit 1",
    ],
    ["failed: it gave no reason", {}, "read -r password"],
    ["printed no ExecCredential", {}, "echo SECRET"],
    ["printed no ExecCredential", {}, `echo '{"status":{"token":"SECRET","expirationTimestamp":"soon"}}'`],
  ])("gives one line, with no secret in it: %s", async (message, exec, script) => {
    const { whoAmI } = await setUp(exec, {}, `#!/bin/sh\n${script}\n`);
    const failure = await whoAmI().catch((error) => error);
    expect(failure).toBeInstanceOf(UserError);
    expect(failure.message).toContain(message);
    expect(failure.message).not.toMatch(/\n|SECRET/);
  });
});
