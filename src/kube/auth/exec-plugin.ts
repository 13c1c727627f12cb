import { execFile } from "node:child_process";
import { promisify } from "node:util";
import { z } from "zod";
import type { Clock } from "../../base/clock.ts";
import { codeOf, UserError } from "../../base/errors.ts";
import { printable, truncate } from "../../base/text.ts";
import { type Credentials, cachedCredentials } from "./credentials.ts";

export interface ExecPlugin {
  apiVersion: string;
  command: string;
  args: readonly string[];
  env: Readonly<Record<string, string | undefined>>;
  installHint?: string;
  /** Given to a plugin that asks for it with `provideClusterInfo`. */
  cluster?: object;
}

const TIMEOUT_MS = 60_000;
/** A credential is replaced this long before it expires, so that none expires in flight. */
const MARGIN_MS = 10_000;

const outputSchema = z.object({
  status: z
    .object({
      token: z.string().optional(),
      clientCertificateData: z.string().optional(),
      clientKeyData: z.string().optional(),
      expirationTimestamp: z.iso.datetime({ offset: true }).nullish(),
    })
    .refine((status) => status.token || (status.clientCertificateData && status.clientKeyData)),
});

/** Credentials from a program such as `aws eks get-token`, which runs again on expiry and after a 401. */
export function execCredentials(clock: Clock, plugin: ExecPlugin): Credentials {
  return cachedCredentials(clock, async () => {
    const status = parseOutput(plugin, await run(plugin));
    const expiresMs = status.expirationTimestamp ? Date.parse(status.expirationTimestamp) : Infinity;
    const leftMs = expiresMs - clock.now().getTime();
    return {
      credential: {
        authorization: status.token ? `Bearer ${status.token.trim()}` : undefined,
        cert: status.clientCertificateData || undefined,
        key: status.clientKeyData || undefined,
      },
      // Plugins serve their own cached token to its last second, which must not cost a run for each request.
      validForMs: leftMs - Math.min(MARGIN_MS, leftMs / 2),
    };
  });
}

async function run(plugin: ExecPlugin): Promise<string> {
  const spec = { interactive: false, cluster: plugin.cluster };
  const info = JSON.stringify({ apiVersion: plugin.apiVersion, kind: "ExecCredential", spec });
  const env = { ...plugin.env, KUBERNETES_EXEC_INFO: info };
  try {
    const running = promisify(execFile)(plugin.command, plugin.args, {
      env,
      timeout: TIMEOUT_MS,
      killSignal: "SIGKILL",
    });
    running.child.stdin?.end();
    return (await running).stdout;
  } catch (error) {
    throw new UserError(
      printable(`the kubeconfig's credential plugin "${plugin.command}" ${describe(plugin, error)}`),
    );
  }
}

/** The error's own message repeats the arguments, which may hold a secret. */
function describe(plugin: ExecPlugin, error: unknown): string {
  if (codeOf(error) === "ENOENT") {
    return `was not found. ${plugin.installHint?.trim() || "Install it, or put it on PATH."}`;
  }
  if (codeOf(error) === "EACCES") {
    return "cannot be run. Make it executable.";
  }
  const { stderr = "", killed } = error as { stderr?: string; killed?: boolean };
  const said = stderr.trim() || (killed ? `no answer within ${TIMEOUT_MS / 1000} s` : "it gave no reason");
  return `failed: ${truncate(said, 400)}. Run it by hand to log in.`;
}

function parseOutput(plugin: ExecPlugin, output: string): z.infer<typeof outputSchema>["status"] {
  try {
    return outputSchema.parse(JSON.parse(output)).status;
  } catch {
    throw new UserError(
      `the credential plugin "${plugin.command}" printed no ExecCredential. Run it by hand to see why.`,
    );
  }
}
