import { randomBytes } from "node:crypto";
import { setMaxListeners } from "node:events";
import { createServer } from "node:http";
import { hostname } from "node:os";
import { getRequestListener } from "@hono/node-server";
import { CONTROLLERS_ANNOTATION, LEADER_LEASE } from "../api/names.ts";
import type { Clock } from "../base/clock.ts";
import { UserError } from "../base/errors.ts";
import type { Logger } from "../base/logger.ts";
import { aborted } from "../base/signals.ts";
import { listOf } from "../base/text.ts";
import { VERSION } from "../base/version.ts";
import type { Client, Fence } from "../kube/client.ts";
import { connect, serverVersion, whyTooOld } from "../kube/connect.ts";
import { isNotFound } from "../kube/errors.ts";
import { LEASES } from "../kube/resources.ts";
import { Watches } from "../kube/watches.ts";
import { EventRecorder } from "../runtime/events.ts";
import type { Job, Replica } from "../runtime/job.ts";
import { Election } from "../runtime/leader-election.ts";
import { closeServer, listen } from "../runtime/listen.ts";
import { Metrics } from "../runtime/metrics.ts";
import { probesApp } from "../runtime/probes.ts";
import { installBasics } from "./install.ts";
import type { JobModule } from "./job-module.ts";
import { loadJobs } from "./load-jobs.ts";
import { bindAddressOf, type RunOptions } from "./options.ts";
import { COMMON_RIGHTS, missingRights } from "./rights.ts";

export interface OperatorDeps {
  clock: Clock;
  log: Logger;
  /** Aborts to ask for a clean stop. */
  signal: AbortSignal;
}

const MOST_RIGHTS_SHOWN = 6;

/** Runs the operator until the signal aborts. What keeps it from starting is thrown. */
export async function runOperator(options: RunOptions, { clock, log, signal }: OperatorDeps): Promise<void> {
  const client = await connect(options, clock, `breakwater/${VERSION}`);
  // Outlives `signal`, so that the webhook's last answers still have watches to read from.
  const lifetime = new AbortController();
  setMaxListeners(0, lifetime.signal);
  const metrics = new Metrics();
  const watches = new Watches({ client, clock, log }, lifetime.signal);
  const replica = {
    client,
    watches,
    clock,
    log,
    metrics,
    namespace: options.namespace,
    signal: lifetime.signal,
  };
  const jobs: Job[] = [];
  let started = false;
  const unready = (): string[] =>
    started && !signal.aborted ? waitingFor(watches, jobs) : ["starting or stopping"];
  const respond = getRequestListener(probesApp(metrics, unready).fetch);
  const server = createServer((request, response) => void respond(request, response));
  try {
    const port = await listen(server, {
      host: bindAddressOf(options),
      port: options.httpPort,
      portFlag: "--http-port",
    });
    const modules = await loadJobs(options.controllers);
    const kubernetes = await prepareCluster(client, clock, modules, options);
    for (const module of modules) {
      jobs.push(await module.start(replica, options));
    }
    started = true;
    log.info(
      {
        version: VERSION,
        server: client.server,
        kubernetes,
        controllers: options.controllers,
        httpPort: port,
      },
      "started",
    );
    await standForElection(replica, jobs, options, signal);
  } finally {
    await Promise.allSettled(jobs.flatMap((job) => job.stop?.() ?? []));
    lifetime.abort();
    await Promise.all([closeServer(server, 1000), client.close()]);
  }
  log.info({}, "stopped");
}

/** Finds a wrong cluster or a missing right now, not in the middle of a failover. Returns the server's version. */
async function prepareCluster(
  client: Client,
  clock: Clock,
  modules: JobModule[],
  options: RunOptions,
): Promise<string> {
  const version = await serverVersion(client);
  const tooOld = whyTooOld(version);
  if (tooOld !== undefined) {
    throw new UserError(`${tooOld} Upgrade the cluster.`);
  }
  const rights = [...COMMON_RIGHTS, ...modules.flatMap((module) => module.rights(options))];
  const missing = await missingRights(client, rights, options.namespace);
  if (missing.length > 0) {
    const more = missing.length > MOST_RIGHTS_SHOWN ? [`${missing.length - MOST_RIGHTS_SHOWN} more`] : [];
    const shown = listOf([...missing.slice(0, MOST_RIGHTS_SHOWN), ...more]);
    throw new UserError(
      `these credentials lack the rights to ${shown}. Grant them, or leave a job out with --controllers.`,
    );
  }
  if (options.install) {
    await installBasics(client, clock, options.namespace);
    for (const module of modules) {
      await module.install?.(client, options);
    }
  }
  await checkNamespace(client, options.namespace);
  return version.gitVersion;
}

/** We have no right to read a Namespace, but a dry run of the Lease tells whether ours is there. */
async function checkNamespace(client: Client, namespace: string): Promise<void> {
  try {
    await client.create(LEASES, { metadata: { name: LEADER_LEASE, namespace } }, { dryRun: true });
  } catch (error) {
    if (isNotFound(error)) {
      throw new UserError(
        `the namespace ${namespace} does not exist. Pass --install, or name another with --namespace.`,
      );
    }
  }
}

function waitingFor(watches: Watches, jobs: readonly Job[]): string[] {
  const unlisted = watches.all().filter((watcher) => watcher.state === "starting");
  const lists = unlisted.map((watcher) => `waiting for the first list of ${watcher.spec.resource.plural}`);
  return [...lists, ...jobs.flatMap((job) => job.unready?.() ?? [])];
}

async function standForElection(
  replica: Replica,
  jobs: readonly Job[],
  options: RunOptions,
  signal: AbortSignal,
): Promise<void> {
  const election = new Election(
    {
      name: LEADER_LEASE,
      namespace: options.namespace,
      identity: `${hostname()}_${randomBytes(4).toString("hex")}`,
      leaseSeconds: options.leaderLeaseSeconds,
      annotations: { [CONTROLLERS_ANNOTATION]: options.controllers.join(",") },
      lead: (fence) => lead(replica, jobs, fence),
    },
    replica,
  );
  reportOn(replica, election);
  // A replica whose stores are still empty would only keep the Lease from one that can act.
  await Promise.race([replica.watches.synced(), aborted(signal)]);
  await election.run(signal);
}

async function lead(replica: Replica, jobs: readonly Job[], fence: Fence): Promise<void> {
  const client = replica.client.fenced(fence);
  const events = new EventRecorder({ ...replica, client });
  await Promise.all(jobs.map((job) => job.lead({ ...replica, client, events, signal: fence.signal })));
  await aborted(fence.signal);
}

function reportOn({ metrics, watches }: Replica, election: Election): void {
  metrics.includeProcess();
  metrics.gauge({ name: "build_info", help: "Always 1.", labels: ["version"] }, () => [
    { labels: { version: VERSION }, value: 1 },
  ]);
  metrics.gauge({ name: "leader", help: "1 on the replica that leads.", labels: [] }, () => [
    { labels: {}, value: Number(election.isLeader) },
  ]);
  metrics.gauge(
    { name: "watch_up", help: "0 while a watch is starting or interrupted.", labels: ["resource"] },
    () =>
      watches.all().map(({ spec, state }) => {
        return {
          labels: { resource: spec.resource.plural },
          value: Number(state === "live" || state === "absent"),
        };
      }),
  );
  metrics.gauge({ name: "cached_objects", help: "Objects in the cache.", labels: ["resource"] }, () =>
    watches
      .all()
      .map(({ spec, store }) => ({ labels: { resource: spec.resource.plural }, value: store.size })),
  );
}
