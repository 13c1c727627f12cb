// How much the webhook slows a scale-out, and how long one answer takes, beside a webhook that does nothing.
import { randomUUID } from "node:crypto";
import { setTimeout as sleep } from "node:timers/promises";
import { Pool } from "undici";
import { DEFAULT_NAMESPACE } from "../src/api/names.ts";
import { WEBHOOK_PATH } from "../src/api/spot-placement-names.ts";
import { NODES } from "../src/kube/resources.ts";
import { startCluster } from "../src/sandbox/cluster.ts";
import { waitFor } from "../src/sandbox/wait.ts";
import { probeWebhook } from "../src/webhook/probe.ts";
import { node } from "../test/support/objects.ts";
import { livePods, tiers } from "../test/support/placements.ts";
import { publish } from "./support/publish.ts";
import {
  metricOf,
  placedWorkload,
  pointWebhookAt,
  startIdleWebhook,
  startReplica,
  timeScale,
} from "./support/spot-rig.ts";

const PODS = 1000;
const THRESHOLD = 5;
const LARGE_THRESHOLD = 50;
const ROUNDS = 3;
const RATE = 100;
const LOAD_SECONDS = 10;
const TARGET = { ratio: 1.25, p99Ms: 25 };
const PROBE_POD = {
  namespace: DEFAULT_NAMESPACE,
  pauseImage: "pause",
  helperImage: "pause",
  imagePullSecrets: [],
  podLabels: {},
};

const cluster = await startCluster({ provisioner: false });
const operator = await startReplica(cluster);
const idle = await startIdleWebhook(cluster);
let podsMade = 0;

function percentile(values: readonly number[], share: number): number {
  return values.toSorted((a, b) => a - b)[Math.ceil(values.length * share) - 1]!;
}

async function switchTo(url: string, isOurs: boolean): Promise<void> {
  await pointWebhookAt(cluster, url);
  await waitFor("the other webhook", async () => {
    const result = await probeWebhook(cluster.client, PROBE_POD);
    return isOurs
      ? result.outcome === "reached"
      : "cause" in result && result.cause.includes("was not called");
  });
}

/** Then waits until the operator has caught up, so that no round pays for the one before. */
async function scaleOut(
  namespace: string,
  pods: number,
  afterwards = (): void => undefined,
): Promise<number> {
  const durationMs = await timeScale(cluster, namespace, pods).finally(afterwards);
  podsMade += pods;
  await waitFor(
    "the operator's cache",
    async () => (await metricOf(operator, "cached_objects", '"pods"')) === podsMade,
  );
  await sleep(1000);
  return durationMs;
}

async function withBreakwater(namespace: string, pods = PODS, threshold = THRESHOLD): Promise<number> {
  await placedWorkload(cluster, namespace, threshold);
  const durationMs = await scaleOut(namespace, pods);
  const { floor, overflow } = await tiers(cluster.client, namespace);
  if (floor !== threshold || overflow !== pods - threshold) {
    throw new Error(`${namespace} ended with ${floor} floor and ${overflow} overflow pods`);
  }
  return durationMs;
}

/** The operator is frozen meanwhile, so the baseline does not pay for its watches either. */
async function withIdleWebhook(namespace: string): Promise<number> {
  await placedWorkload(cluster, namespace, THRESHOLD);
  process.kill(operator.child.pid!, "SIGSTOP");
  await switchTo(idle.url, false);
  const durationMs = await scaleOut(namespace, PODS, () => process.kill(operator.child.pid!, "SIGCONT"));
  await switchTo(operator.webhookUrl, true);
  return durationMs;
}

/** Reviews at a fixed rate, each timed from when it was due, so that a slow answer cannot hide the ones behind it. */
async function answerTimes(origin: string, namespace: string): Promise<number[]> {
  const [object] = await livePods(cluster.client, namespace, "breakwater.dev/placement=overflow");
  const pool = new Pool(origin, { connect: { ca: idle.ca } });
  const review = async (dueMs: number): Promise<number> => {
    const request = { uid: randomUUID(), kind: { kind: "Pod" }, operation: "CREATE", namespace, object };
    const body = JSON.stringify({ apiVersion: "admission.k8s.io/v1", kind: "AdmissionReview", request });
    const answer = await (await pool.request({ method: "POST", path: WEBHOOK_PATH, body })).body.text();
    if (origin === operator.webhookUrl && !answer.includes("JSONPatch")) {
      throw new Error(`a pod was not placed: ${answer}`);
    }
    return performance.now() - dueMs;
  };
  await Promise.all(Array.from({ length: 8 }, () => review(0)));
  const startMs = performance.now();
  const answers: Promise<number>[] = [];
  for (let index = 0; index < RATE * LOAD_SECONDS; index++) {
    const dueMs = startMs + (index * 1000) / RATE;
    await sleep(dueMs - performance.now());
    answers.push(review(Math.min(dueMs, performance.now())));
  }
  return Promise.all(answers).finally(() => pool.close());
}

async function measure(): Promise<void> {
  await cluster.client.create(NODES, node("on-demand", { capacityType: "on-demand" }));
  // These also warm both webhooks up.
  await withIdleWebhook("warm-up");
  await withBreakwater("large");
  await withBreakwater("small", 20);
  await withBreakwater("wide-floor", PODS, LARGE_THRESHOLD);
  const loads = {
    idle: await answerTimes(idle.url, "large"),
    large: await answerTimes(operator.webhookUrl, "large"),
    small: await answerTimes(operator.webhookUrl, "small"),
    wide: await answerTimes(operator.webhookUrl, "wide-floor"),
  };
  const [ours, theirs]: [number[], number[]] = [[], []];
  for (let round = 0; round < ROUNDS; round++) {
    const runs = [
      async () => theirs.push(await withIdleWebhook(`idle-${round}`)),
      async () => ours.push(await withBreakwater(`placed-${round}`)),
    ];
    // The cluster grows with each run, so neither always goes first.
    for (const run of round % 2 === 0 ? runs : runs.toReversed()) {
      await run();
    }
    console.log(`round ${round}: ${theirs.at(-1)!.toFixed(0)} ms idle, ${ours.at(-1)!.toFixed(0)} ms placed`);
  }
  if ((await metricOf(operator, "placement_fallbacks_total")) > 0) {
    throw new Error("some answers were not exact");
  }
  report(ours, theirs, loads);
}

function report(
  ours: number[],
  theirs: number[],
  loads: Record<"idle" | "large" | "small" | "wide", number[]>,
): void {
  const seconds = (ms: number): string => `${(ms / 1000).toFixed(2)} s`;
  const millis = (values: number[], share: number): string => `${percentile(values, share).toFixed(1)} ms`;
  const scaleRow = (label: string, times: number[]): string[] => [
    label,
    seconds(percentile(times, 0.5)),
    "",
    seconds(Math.max(...times)),
  ];
  const loadRow = (label: string, times: number[]): string[] => [
    label,
    ...[0.5, 0.99, 1].map((share) => millis(times, share)),
  ];
  const latency = (measure: string, times: number[]) => ({
    measure: `Webhook answer, 99th percentile at ${RATE} a second, ${measure}`,
    measured: millis(times, 0.99),
    baseline: `${millis(loads.idle, 0.99)} (does nothing)`,
    target: `at most ${TARGET.p99Ms} ms`,
    met: percentile(times, 0.99) <= TARGET.p99Ms,
  });
  const ratio = percentile(ours, 0.5) / percentile(theirs, 0.5);
  publish("spot-speed", {
    title: "Spot placement: the cost of the webhook",
    method: [
      `A Deployment scales from 0 to ${PODS} pods on the sandbox's control plane (etcd 3.4, so every consistent read goes to etcd),`,
      `${ROUNDS} times with each webhook in turn, after one round to warm up. The time runs until the Deployment reports all its pods.`,
      "No scheduler takes them, so nothing but their creation is timed. The baseline is a bare Node HTTPS server that admits",
      "every pod, with the operator frozen. For the answer times, which are taken first, reviews go straight to one replica at a fixed rate for",
      `${LOAD_SECONDS} s. The floor is full, so each answer needs a consistent read and none waits for a reservation.`,
      "The control plane, the webhook and the load share the machine.",
    ].join(" "),
    headlines: [
      {
        measure: `Scale-out to ${PODS} pods through the webhook`,
        measured: `${seconds(percentile(ours, 0.5))} (${ratio.toFixed(2)} times)`,
        baseline: `${seconds(percentile(theirs, 0.5))} (does nothing)`,
        target: `at most ${TARGET.ratio} times`,
        met: ratio <= TARGET.ratio,
      },
      latency(`floor of ${THRESHOLD} in ${PODS} pods`, loads.large),
      latency(`floor of ${LARGE_THRESHOLD} in ${PODS} pods`, loads.wide),
    ],
    table: {
      header: ["Measure", "Median", "99th percentile", "Longest"],
      rows: [
        scaleRow("Scale-out, webhook that does nothing", theirs),
        scaleRow(`Scale-out, Breakwater, floor of ${THRESHOLD}`, ours),
        loadRow("Answer, webhook that does nothing", loads.idle),
        loadRow(`Answer, floor of ${THRESHOLD} in 20 pods`, loads.small),
        loadRow(`Answer, floor of ${THRESHOLD} in ${PODS} pods`, loads.large),
        loadRow(`Answer, floor of ${LARGE_THRESHOLD} in ${PODS} pods`, loads.wide),
      ],
    },
  });
}

try {
  await measure();
} finally {
  await Promise.all([operator.child.stop(), idle.child.stop()]);
  await cluster.stop();
}
