// How long a dead node's pods take to run again: stock Kubernetes at its defaults beside three policies.
// Run `npm run build` first. It takes about eight minutes, nearly all of it spent waiting for stock.
import { readFile } from "node:fs/promises";
import { parse } from "yaml";
import { NODE_POOL_LABEL } from "../src/api/names.ts";
import { UNREACHABLE_SINCE_ANNOTATION } from "../src/api/node-health-names.ts";
import { type NodeHealthPolicy, nodeHealthPolicySpec } from "../src/api/node-health-policy.ts";
import { NODE_POOLS, NODES, resource } from "../src/kube/resources.ts";
import { POWER_ANNOTATION } from "../src/sandbox/annotations.ts";
import { type Cluster, startCluster } from "../src/sandbox/cluster.ts";
import { waitFor } from "../src/sandbox/wait.ts";
import { numbered, Ward } from "../test/support/health.ts";
import { deployment, nodePool } from "../test/support/objects.ts";

// The built one, because it starts the operator from the folder that it is in.
const { operatorReady, spawnOperator }: typeof import("../src/sandbox/operator-process.ts") = await import(
  new URL("../dist/sandbox/operator-process.js", import.meta.url).href
);

const BOOT_SECONDS = 45;
const TRIALS = 3;
const PODS_ON_NODE = 3;
const DEPLOYMENTS = resource("apps/v1", "Deployment", "deployments");
const WAIT = { timeoutMs: 600_000, intervalMs: 5 };

interface Arm {
  name: string;
  spec?: NodeHealthPolicy["spec"];
}

/** Seconds from the last heartbeat, and how late each of our stages was seen, in milliseconds. */
interface Trial {
  notReady: number;
  evicted: number;
  replaced: number;
  launched: number;
  lateMs: Record<string, number>;
}

async function exampleSpec(name: string): Promise<NodeHealthPolicy["spec"]> {
  return parse(await readFile(new URL(`../examples/${name}.yaml`, import.meta.url), "utf8")).spec;
}

async function timeOf(what: string, check: () => unknown): Promise<number> {
  await waitFor(what, check, WAIT);
  return Date.now();
}

/** A pool, a zone and a Deployment of its own, so that no trial waits for another. */
async function runTrial({ client }: Cluster, ward: Ward, arm: Arm, name: string): Promise<Trial> {
  const readyPods = () => ward.podsOf(name).filter((pod) => pod.ready);
  const poolSize = () =>
    ward.nodes.list().filter((node) => node.metadata.labels?.[NODE_POOL_LABEL] === name).length;
  await client.create(NODE_POOLS, nodePool(name, { zones: [name], consolidateAfter: "Never" }));
  await client.create(DEPLOYMENTS, deployment(name, { pool: name, cpu: "500m", replicas: PODS_ON_NODE }));
  if (arm.spec !== undefined) {
    await ward.addPolicy(name, { ...arm.spec, nodeSelector: { matchLabels: { [NODE_POOL_LABEL]: name } } });
  }
  await timeOf("the first pods", () => readyPods().length === PODS_ON_NODE);
  const dead = readyPods()[0]?.nodeName ?? "";
  const victims = ward.podsOn(dead).map((pod) => pod.metadata.name);
  const sizeBefore = poolSize();
  await client.patch(NODES, { name: dead }, { metadata: { annotations: { [POWER_ANNOTATION]: "off" } } });

  const [suspectMs, notReadyMs, evictedMs, replacedMs] = await Promise.all([
    timeOf("the suspect taint", () => arm.spec === undefined || ward.isSuspect(dead)),
    timeOf("a NotReady pod", () => ward.podsOn(dead).some((pod) => !pod.ready)),
    timeOf("an eviction", () => victims.some((victim) => ward.deletedAt.has(victim))),
    timeOf(
      "the replacements",
      () => readyPods().filter((pod) => pod.nodeName !== dead).length === PODS_ON_NODE,
    ),
  ]);
  const lastMs = ward.renewedAt.get(dead) ?? Number.NaN;
  const lateMs: Record<string, number> = {};
  if (arm.spec !== undefined) {
    const spec = nodeHealthPolicySpec.parse(arm.spec);
    const unreachableMs = Date.parse(
      ward.nodes.get(dead)?.metadata.annotations?.[UNREACHABLE_SINCE_ANNOTATION] ?? "",
    );
    lateMs.Suspect = suspectMs - lastMs - spec.suspectAfterSeconds * 1000;
    lateMs.Unreachable = notReadyMs - lastMs - spec.gracePeriodSeconds * 1000;
    if (spec.evictAfterSeconds !== undefined) {
      lateMs.Evicting = evictedMs - unreachableMs - spec.evictAfterSeconds * 1000;
    }
  }
  const after = (ms: number) => (ms - lastMs) / 1000;
  const launched = poolSize() - sizeBefore;
  return {
    notReady: after(notReadyMs),
    evicted: after(evictedMs),
    replaced: after(replacedMs),
    launched,
    lateMs,
  };
}

function median(values: number[]): number {
  return values.toSorted((a, b) => a - b)[Math.floor(values.length / 2)] ?? Number.NaN;
}

function print(results: [Arm, Trial[]][]): void {
  const stock = median(results[0]?.[1].map((trial) => trial.replaced) ?? []);
  const rows = results.map(([{ name }, trials]) => {
    const replaced = trials.map((trial) => trial.replaced);
    const row = {
      "pods NotReady (s)": median(trials.map((trial) => trial.notReady)).toFixed(1),
      "evicted (s)": median(trials.map((trial) => trial.evicted)).toFixed(1),
      "replaced (s)": median(replaced).toFixed(1),
      range: `${Math.min(...replaced).toFixed(1)}-${Math.max(...replaced).toFixed(1)}`,
      "times sooner": (stock / median(replaced)).toFixed(2),
      "most nodes launched": Math.max(...trials.map((trial) => trial.launched)),
    };
    return [name, row];
  });
  console.log(`From the last heartbeat. Medians of ${TRIALS} trials, with a boot of ${BOOT_SECONDS} s.`);
  console.table(Object.fromEntries(rows));

  const all = results.flatMap(([, trials]) => trials);
  const lateness = ["Suspect", "Unreachable", "Evicting"].map((stage) => {
    const samples = all.flatMap((trial) => trial.lateMs[stage] ?? []);
    return [
      stage,
      { samples: samples.length, "median (ms)": median(samples), "worst (ms)": Math.max(...samples) },
    ];
  });
  console.log("From a deadline until another client's watch shows the stage's first write.");
  console.table(Object.fromEntries(lateness));
}

const example = await exampleSpec("node-health");
const arms: Arm[] = [
  { name: "stock" },
  { name: "example policy", spec: example },
  { name: "cap alone", spec: { ...example, prewarm: false } },
  { name: "pre-warm alone", spec: await exampleSpec("node-health-prewarm-only") },
];
const cluster = await startCluster({ bootSeconds: BOOT_SECONDS });
const ward = new Ward();
const operator = await spawnOperator(cluster, ["--controllers=health"]);
try {
  await operatorReady(operator, cluster.ended);
  await ward.open(cluster.client);
  // Enough sound nodes that all the trials together stay under the guard.
  const taints = [{ key: "ballast", effect: "NoSchedule" }];
  await ward.addNodes(numbered("ballast", arms.length * TRIALS), { taints });
  const results = arms.map(async (arm, index): Promise<[Arm, Trial[]]> => {
    const trials = numbered(`arm-${index}`, TRIALS).map((name) => runTrial(cluster, ward, arm, name));
    return [arm, await Promise.all(trials)];
  });
  print(await Promise.all(results));
} finally {
  ward.close();
  await operator.child.stop();
  await cluster.stop();
}
