// Whether the floor is exact in burst after burst, with two replicas answering.
import { startCluster } from "../src/sandbox/cluster.ts";
import { Balancer } from "../test/support/balancer.ts";
import { tiers } from "../test/support/placements.ts";
import { publish } from "./support/publish.ts";
import { metricOf, placedWorkload, pointWebhookAt, startReplica, timeScale } from "./support/spot-rig.ts";

const PODS = 200;
/** A ReplicaSet creates pods in batches of 1, 2, 4 and so on. Each of these falls inside a batch. */
const THRESHOLDS = [2, 5, 10, 20, 100];
const BURSTS_EACH = 4;

const cluster = await startCluster({ provisioner: false });
const balancer = new Balancer();
const replicas = [await startReplica(cluster), await startReplica(cluster)];

async function burst(namespace: string, threshold: number): Promise<{ floor: number; exact: boolean }> {
  await placedWorkload(cluster, namespace, threshold);
  await timeScale(cluster, namespace, PODS);
  const { floor = 0, overflow = 0 } = await tiers(cluster.client, namespace);
  return { floor, exact: floor === threshold && overflow === PODS - threshold };
}

async function measure(): Promise<void> {
  await balancer.start();
  balancer.ports = replicas.map(({ webhookUrl }) => Number(new URL(webhookUrl).port));
  await pointWebhookAt(cluster, balancer.url);
  const rows: string[][] = [];
  let exact = 0;
  for (const threshold of THRESHOLDS) {
    const results = [];
    for (let round = 0; round < BURSTS_EACH; round++) {
      results.push(await burst(`burst-${threshold}-${round}`, threshold));
    }
    exact += results.filter((result) => result.exact).length;
    rows.push([String(threshold), results.map((result) => result.floor).join(", ")]);
  }
  const answered = await Promise.all(
    replicas.map((replica) => metricOf(replica, "placement_decisions_total")),
  );
  const bursts = THRESHOLDS.length * BURSTS_EACH;
  publish("spot-bursts", {
    title: "Spot placement: the floor after a burst",
    method: [
      `A new Deployment scales from 0 to ${PODS} pods on the sandbox's control plane, ${bursts} times. A TCP balancer deals the`,
      `API server's connections to two replicas, which answered for ${answered.join(" and ")} pods.`,
      "A burst is exact if the floor has as many pods as the threshold and every other pod is overflow.",
    ].join(" "),
    headlines: [
      {
        measure: `Bursts from 0 to ${PODS} pods that end with an exact floor, two replicas`,
        measured: `${exact} of ${bursts}`,
        target: "all",
        met: exact === bursts,
      },
    ],
    table: { header: ["Threshold", "Floor pods after each burst"], rows },
  });
}

try {
  await measure();
} finally {
  balancer.stop();
  await Promise.all(replicas.map((replica) => replica.child.stop()));
  await cluster.stop();
}
