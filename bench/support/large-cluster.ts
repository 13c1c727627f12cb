// The objects of a large cluster, made on demand from their number, with the bulk that real ones have.
import { createHash } from "node:crypto";
import { PLACEMENT_LABEL } from "../../src/api/names.ts";
import { NODE_HEALTH_POLICIES } from "../../src/api/node-health-policy.ts";
import { SPOT_PLACEMENTS } from "../../src/api/spot-placement.ts";
import { PLACED_FOR_ANNOTATION } from "../../src/api/spot-placement-names.ts";
import { WARMUPS } from "../../src/api/warmup.ts";
import { microTimestamp } from "../../src/base/clock.ts";
import { forEachLimited } from "../../src/base/concurrency.ts";
import type { Client } from "../../src/kube/client.ts";
import { ignoring } from "../../src/kube/errors.ts";
import { NAMESPACES, NODE_POOLS } from "../../src/kube/resources.ts";
import { nodePool } from "../../test/support/objects.ts";

export const PODS_A_NODE = 30;
const REPLICAS = 30;
const FLOOR = 5;
const POOLS = 10;
const NAMESPACE_COUNT = 50;
const PLACED_EVERY = 10;
const CREATED = "2026-01-05T09:00:00Z";

const digest = (text: string) => createHash("sha256").update(text).digest("hex");
const uidOf = (text: string) => digest(text).replace(/(.{8})(.{4})(.{4})(.{4})(.{12}).*/, "$1-$2-$3-$4-$5");
const range = (count: number) => Array.from({ length: count }, (_, index) => index);
const namespaceOf = (workload: number) => `team-${workload % NAMESPACE_COUNT}`;
const appOf = (workload: number) => `service-${workload}`;
const hashOf = (workload: number) => digest(appOf(workload)).slice(0, 10);

export const nodeName = (index: number) => `ip-10-${index >> 8}-${index & 255}-17.eu-west-1.compute.internal`;

/** The field set that the API server would record for a manager of all this. */
function fieldsOf(value: unknown): object {
  if (Array.isArray(value)) {
    const keyed = value.filter((item) => item.name ?? item.type);
    return Object.fromEntries(
      keyed.map((item) => [`k:{"name":"${item.name ?? item.type}"}`, { ".": {}, ...fieldsOf(item) }]),
    );
  }
  const entries = typeof value === "object" && value !== null ? Object.entries(value) : [];
  return Object.fromEntries(entries.map(([key, part]) => [`f:${key}`, fieldsOf(part)]));
}

function stored(
  apiVersion: string,
  kind: string,
  metadata: { name: string; [field: string]: unknown },
  spec: object,
  status?: object,
) {
  const entry = { operation: "Update", apiVersion, time: CREATED, fieldsType: "FieldsV1" };
  const managedFields = [
    { ...entry, manager: "kube-controller-manager", fieldsV1: fieldsOf({ metadata, spec }) },
    ...(status
      ? [{ ...entry, manager: "kubelet", subresource: "status", fieldsV1: fieldsOf({ status }) }]
      : []),
  ];
  const identity = {
    uid: uidOf(kind + metadata.name),
    creationTimestamp: CREATED,
    generation: 1,
    resourceVersion: "1",
  };
  return { apiVersion, kind, metadata: { ...metadata, ...identity, managedFields }, spec, status };
}

const ownedBy = (apiVersion: string, kind: string, name: string) => [
  { apiVersion, kind, name, uid: uidOf(kind + name), controller: true, blockOwnerDeletion: true },
];

function template(workload: number, hashed: boolean) {
  const app = appOf(workload);
  const probe = {
    httpGet: { path: "/healthz", port: 8080, scheme: "HTTP" },
    periodSeconds: 10,
    timeoutSeconds: 1,
    failureThreshold: 3,
  };
  const container = (name: string, cpu: number) => ({
    name,
    image: `example.com/${namespaceOf(workload)}/${name}:1.${workload % 97}.0`,
    ports: [{ name: "http", containerPort: 8080, protocol: "TCP" }],
    env: range(8).map((index) => ({
      name: `SETTING_${index}`,
      value: `https://${app}.example.com/${index}`,
    })),
    resources: { requests: { cpu: `${cpu}m`, memory: `${cpu * 2}Mi` }, limits: { memory: `${cpu * 4}Mi` } },
    readinessProbe: probe,
    livenessProbe: probe,
  });
  const labels = {
    app,
    team: namespaceOf(workload),
    "app.kubernetes.io/version": "1.0",
    ...(hashed && { "pod-template-hash": hashOf(workload) }),
  };
  const tolerations = ["not-ready", "unreachable"].map((key) => {
    return {
      key: `node.kubernetes.io/${key}`,
      operator: "Exists",
      effect: "NoExecute",
      tolerationSeconds: 300,
    };
  });
  return {
    metadata: { labels, annotations: { "prometheus.io/scrape": "true", "checksum/config": digest(app) } },
    spec: { containers: [container(app, 100 + (workload % 20) * 10), container("proxy", 50)], tolerations },
  };
}

function workloadObject(kind: "Deployment" | "ReplicaSet", workload: number) {
  const isSet = kind === "ReplicaSet";
  const body = template(workload, isSet);
  const metadata = {
    name: isSet ? `${appOf(workload)}-${hashOf(workload)}` : appOf(workload),
    namespace: namespaceOf(workload),
    labels: body.metadata.labels,
    annotations: { "deployment.kubernetes.io/revision": "1" },
    ownerReferences: isSet ? ownedBy("apps/v1", "Deployment", appOf(workload)) : undefined,
  };
  const counts = {
    replicas: REPLICAS,
    readyReplicas: REPLICAS,
    availableReplicas: REPLICAS,
    observedGeneration: 1,
  };
  const status = { ...counts, [isSet ? "fullyLabeledReplicas" : "updatedReplicas"]: REPLICAS };
  return stored(
    "apps/v1",
    kind,
    metadata,
    { replicas: REPLICAS, selector: { matchLabels: body.metadata.labels }, template: body },
    status,
  );
}

/** A workload's pod as JSON, with marks where its pods differ. */
function podPattern(workload: number): string {
  const { metadata, spec } = template(workload, true);
  const owner = `${appOf(workload)}-${hashOf(workload)}`;
  const conditions = [
    "PodReadyToStartContainers",
    "Initialized",
    "Ready",
    "ContainersReady",
    "PodScheduled",
  ].map((type) => {
    return {
      type,
      status: type === "Ready" ? "@READY@" : "True",
      lastProbeTime: null,
      lastTransitionTime: "@TIME@",
    };
  });
  const containerStatuses = spec.containers.map(({ name, image }) => {
    const ids = { imageID: `${image}@sha256:${digest(image)}`, containerID: `containerd://${digest(name)}` };
    return {
      name,
      image,
      ...ids,
      ready: true,
      started: true,
      restartCount: 0,
      state: { running: { startedAt: CREATED } },
    };
  });
  const isPlaced = workload % PLACED_EVERY === 0;
  const labels = { ...metadata.labels, ...(isPlaced && { [PLACEMENT_LABEL]: "@PLACE@" }) };
  const annotations = {
    ...metadata.annotations,
    ...(isPlaced && { [PLACED_FOR_ANNOTATION]: uidOf(`ReplicaSet${owner}`) }),
  };
  const identity = { name: `${owner}-@SUFFIX@`, generateName: `${owner}-`, namespace: namespaceOf(workload) };
  const volumes = [
    {
      name: "kube-api-access-@SUFFIX@",
      projected: { sources: [{ serviceAccountToken: { path: "token", expirationSeconds: 3607 } }] },
    },
  ];
  const pod = stored(
    "v1",
    "Pod",
    { ...identity, labels, annotations, ownerReferences: ownedBy("apps/v1", "ReplicaSet", owner) },
    {
      ...spec,
      volumes,
      nodeName: "@NODE@",
      priority: 0,
      preemptionPolicy: "PreemptLowerPriority",
      serviceAccountName: "default",
    },
    { phase: "Running", conditions, containerStatuses, qosClass: "Burstable", startTime: CREATED },
  );
  Object.assign(pod.metadata, { uid: "@UID@", resourceVersion: "@VERSION@", creationTimestamp: "@TIME@" });
  return JSON.stringify(pod);
}

/** Each method gives one object as JSON. */
export class LargeCluster {
  readonly nodes: number;
  readonly pods: number;
  readonly workloads: number;
  readonly #patterns = new Map<number, string>();

  constructor(nodes: number) {
    this.nodes = nodes;
    this.pods = nodes * PODS_A_NODE;
    this.workloads = this.pods / REPLICAS;
  }

  pod(index: number, version = "1", ready = true): string {
    const [workload, replica] = [Math.floor(index / REPLICAS), index % REPLICAS];
    const pattern = this.#patterns.get(workload) ?? podPattern(workload);
    this.#patterns.set(workload, pattern);
    const marks: Record<string, string> = {
      SUFFIX: (index + 36 ** 4).toString(36),
      UID: uidOf(`Pod${index}`),
      NODE: nodeName(index % this.nodes),
      TIME: new Date(Date.parse(CREATED) + index * 1000).toISOString().replace(".000", ""),
      PLACE: replica < FLOOR ? "floor" : "overflow",
      READY: ready ? "True" : "False",
      VERSION: version,
    };
    return pattern.replace(/@([A-Z]+)@/g, (_, mark: string) => marks[mark]!);
  }

  node(index: number): string {
    const name = nodeName(index);
    const labels = {
      ...Object.fromEntries(
        range(20).map((each) => [`karpenter.k8s.aws/instance-trait-${each}`, String(each)]),
      ),
      "karpenter.sh/nodepool": `pool-${index % POOLS}`,
      "karpenter.sh/capacity-type": index % REPLICAS < FLOOR ? "on-demand" : "spot",
      "karpenter.sh/initialized": "true",
      "kubernetes.io/hostname": name,
      "topology.kubernetes.io/zone": `eu-west-1${"abc"[index % 3]}`,
    };
    const conditions = ["MemoryPressure", "DiskPressure", "PIDPressure", "Ready"].map((type) => {
      const status = type === "Ready" ? "True" : "False";
      return {
        type,
        status,
        reason: `Kubelet${type}`,
        message: "kubelet is well",
        lastHeartbeatTime: CREATED,
        lastTransitionTime: CREATED,
      };
    });
    const images = range(25).map((each) => ({
      names: [`example.com/image-${each}@sha256:${digest(`${each}`)}`],
      sizeBytes: 2 ** 27,
    }));
    const size = { cpu: "16", memory: "64Gi", pods: "110" };
    return JSON.stringify(
      stored("v1", "Node", { name, labels }, {}, { capacity: size, allocatable: size, conditions, images }),
    );
  }

  lease(index: number, version = "1"): string {
    const name = nodeName(index);
    const ownerReferences = [{ apiVersion: "v1", kind: "Node", name, uid: uidOf(`Node${name}`) }];
    const spec = { holderIdentity: name, leaseDurationSeconds: 40, renewTime: microTimestamp(new Date()) };
    const lease = stored(
      "coordination.k8s.io/v1",
      "Lease",
      { name, namespace: "kube-node-lease", ownerReferences },
      spec,
    );
    lease.metadata.resourceVersion = version;
    return JSON.stringify(lease);
  }

  deployment(index: number): string {
    return JSON.stringify(workloadObject("Deployment", index));
  }

  replicaSet(index: number): string {
    return JSON.stringify(workloadObject("ReplicaSet", index));
  }

  /** Gives all three jobs work: a warmup for each pool, a placement for every tenth workload, and one policy. */
  async createCustomObjects(client: Client): Promise<void> {
    const create: Client["create"] = (type, object) =>
      client.create(type, object).catch(ignoring(409)) as Promise<never>;
    await Promise.all(
      range(NAMESPACE_COUNT).map((index) => create(NAMESPACES, { metadata: { name: namespaceOf(index) } })),
    );
    for (const name of range(POOLS).map((index) => `pool-${index}`)) {
      await create(
        NODE_POOLS,
        nodePool(name, { capacityTypes: ["spot", "on-demand"], limits: { cpu: "0" } }),
      );
      await create(WARMUPS, {
        metadata: { name },
        spec: { nodepoolName: name, warmupType: "max_pod", scheduleType: "always" },
      });
    }
    await create(NODE_HEALTH_POLICIES, {
      metadata: { name: "all" },
      spec: { mode: "Enforce", evictAfterSeconds: 30 },
    });
    const placed = range(this.workloads).filter((workload) => workload % PLACED_EVERY === 0);
    await forEachLimited(placed, 8, (workload) => {
      const metadata = { name: appOf(workload), namespace: namespaceOf(workload) };
      return create(SPOT_PLACEMENTS, {
        metadata,
        spec: { targetRef: { name: metadata.name }, podSplitThreshold: FLOOR },
      });
    });
  }
}
