import type { LabelSelector } from "../api/core.ts";
import { HOSTNAME_LABEL } from "../api/names.ts";
import { isLive, type Pod } from "../kube/pod.ts";
import { matchesSelector } from "../kube/selectors.ts";
import type { Index, Store } from "../kube/store.ts";
import type { PodAffinityTerm, TopologySpreadConstraint } from "../kube/wire.ts";

export interface Neighbours {
  /** The pods of a namespace, or of all. */
  podsIn(namespace?: string): readonly Pod[];
  /** Those of a namespace's pods that have required anti-affinity. */
  repellersIn(namespace: string): readonly Pod[];
}

const podsByNamespace: Index<Pod> = (pod) => pod.metadata.namespace;
const repellersByNamespace: Index<Pod> = (pod) =>
  antiAffinityOf(pod).length > 0 ? pod.metadata.namespace : undefined;

export function neighboursIn(pods: Store<Pod>): Neighbours {
  return {
    podsIn: (namespace) => (namespace === undefined ? pods.list() : pods.find(podsByNamespace, namespace)),
    repellersIn: (namespace) => pods.find(repellersByNamespace, namespace),
  };
}

export function antiAffinityOf(pod: Pod): readonly PodAffinityTerm[] {
  return pod.shape.affinity?.podAntiAffinity?.requiredDuringSchedulingIgnoredDuringExecution ?? [];
}

export function requiredSpreadOf(pod: Pod): TopologySpreadConstraint[] {
  return (pod.shape.topologySpreadConstraints ?? []).filter(
    (one) => one.whenUnsatisfiable === "DoNotSchedule",
  );
}

/** The nodes that a pod like this one could not join, because of the pods that run there. */
export function refusedNodes(pod: Pod, neighbours: Neighbours): Set<string> {
  const namespace = pod.metadata.namespace ?? "";
  const repelled = hostnameTerms(pod).flatMap((term) => {
    const candidates = scopeOf(term, namespace).flatMap((each) => neighbours.podsIn(each));
    return nodesOf(candidates.filter((other) => selects(term.labelSelector, other)));
  });
  const repelling = neighbours.repellersIn(namespace).filter((other) => {
    return hostnameTerms(other).some((term) => {
      const reaches = scopeOf(term, namespace).some((each) => each === undefined || each === namespace);
      return reaches && selects(term.labelSelector, pod);
    });
  });
  return new Set([...repelled, ...nodesOf(repelling), ...crowdedNodes(pod, neighbours)]);
}

function hostnameTerms(pod: Pod): PodAffinityTerm[] {
  return antiAffinityOf(pod).filter((term) => term.topologyKey === HOSTNAME_LABEL);
}

/** We do not read Namespaces, so a selector of them counts as all. Avoiding too much only costs a node. */
function scopeOf(term: PodAffinityTerm, ownNamespace: string): readonly (string | undefined)[] {
  if (term.namespaceSelector !== undefined) {
    return [undefined];
  }
  return term.namespaces?.length ? term.namespaces : [ownNamespace];
}

/** The node that the pod leaves may bring the lowest count to zero, so a node is full at `maxSkew`. */
function crowdedNodes(pod: Pod, neighbours: Neighbours): string[] {
  const byHostname = requiredSpreadOf(pod).filter(({ topologyKey }) => topologyKey === HOSTNAME_LABEL);
  return byHostname.flatMap(({ labelSelector, maxSkew }) => {
    const counted = neighbours
      .podsIn(pod.metadata.namespace)
      .filter((other) => selects(labelSelector, other));
    const counts = new Map<string, number>();
    for (const name of nodesOf(counted)) {
      counts.set(name, (counts.get(name) ?? 0) + 1);
    }
    return [...counts].filter(([, count]) => count >= maxSkew).map(([name]) => name);
  });
}

/** A term with no selector matches no pod. */
function selects(selector: LabelSelector | undefined, pod: Pod): boolean {
  return selector !== undefined && matchesSelector(selector, pod.metadata.labels);
}

function nodesOf(pods: readonly Pod[]): string[] {
  return pods.filter(isLive).flatMap((pod) => pod.nodeName ?? []);
}
