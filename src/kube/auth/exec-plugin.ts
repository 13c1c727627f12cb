import { execFile } from "node:child_process";
import { promisify } from "node:util";
import { z } from "zod";
import type { Clock } from "../../base/clock.ts";
import { codeOf, UserError } from "../../base/errors.ts";
import { truncate } from "../../base/text.ts";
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
      expirationTimestamp: z.string().nullish(),
    })
    .refine((status) => status.token || status.clientCertificateData),
});

/** Credentials from a program such as `aws eks get-token`, which runs again on expiry and after a 401. */
export function execCredentials(clock: Clock, plugin: ExecPlugin): Credentials {
  return cachedCredentials(clock, async () => {
    const status = parseOutput(plugin, await run(plugin));
    const expiresMs = status.expirationTimestamp ? Date.parse(status.expirationTimestamp) : Infinity;
    return {
      credential: {
        authorization: status.token ? `Bearer ${status.token}` : undefined,
        cert: status.clientCertificateData,
        key: status.clientKeyData,
      },
      validForMs: expiresMs - clock.now().getTime() - MARGIN_MS,
    };
  });
}

async function run(plugin: ExecPlugin): Promise<string> {
  const spec = { interactive: false, cluster: plugin.cluster };
  const info = JSON.stringify({ apiVersion: plugin.apiVersion, kind: "ExecCredential", spec });
  const env = { ...plugin.env, KUBERNETES_EXEC_INFO: info };
  try {
    const running = promisify(execFile)(plugin.command, plugin.args, { env, timeout: TIMEOUT_MS });
    running.child.stdin?.end();
    return (await running).stdout;
  } catch (error) {
    const subject = `the kubeconfig's credential plugin "${plugin.command}"`;
    if (codeOf(error) === "ENOENT") {
      throw new UserError(
        `${subject} was not found. ${plugin.installHint ?? "Install it, or put it on PATH."}`,
      );
    }
    // The error's own message repeats the arguments, which may hold a secret.
    const said = (error as { stderr?: string }).stderr?.trim() || "it gave no reason";
    throw new UserError(`${subject} failed: ${truncate(said, 400)}. Run it by hand to log in.`);
  }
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
