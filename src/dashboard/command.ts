import { systemClock } from "../base/clock.ts";
import { aborted } from "../base/signals.ts";
import { printable } from "../base/text.ts";
import { connect, serverVersion } from "../kube/connect.ts";
import type { ClusterOptions } from "../operator/options.ts";
import { startDashboard } from "./dashboard.ts";

/** Serves the page until the signal aborts. A cluster that cannot be reached at the start is an error. */
export async function runDashboard(
  options: ClusterOptions & { port: number },
  signal: AbortSignal,
): Promise<void> {
  const client = await connect(options, systemClock, "breakwater-dashboard");
  try {
    await serverVersion(client);
    const dashboard = await startDashboard(client, options);
    console.log(`The dashboard of ${printable(client.server)} is at ${dashboard.url}`);
    console.log("Ctrl-C stops it.");
    await aborted(signal);
    await dashboard.stop();
  } finally {
    await client.close();
  }
}
