// The hold that proves that Spot has room for a pod's replacement.
import type { LabelSelector, Requirement, Toleration } from "../api/core.ts";
import { ZONE_LABEL } from "../api/names.ts";
import { shortHash } from "../base/hash.ts";
import { avoiding } from "../capacity/avoid-labels.ts";
import type { Hold } from "../capacity/hold.ts";
import {
  antiAffinityOf,
  type Neighbours,
  podAffinityFor,
  refusedNodes,
  requiredSpreadOf,
} from "../capacity/refused-nodes.ts";
import { zoneOf } from "../kube/node.ts";
import type { Pod } from "../kube/pod.ts";
import { matchesSelector, narrowAffinity } from "../kube/selectors.ts";
import type { Member } from "./census.ts";
import { ownShape, SPOT } from "./constraints.ts";

export interface Proof {
  /** Unset while a hold that proves nothing is cleared away. */
  hold?: Hold;
  /** The nodes that the replacement would refuse. They carry a label while the hold exists. */
  avoidedNodes: ReadonlySet<string>;
}

export interface ProofContext {
  /** The placement's. */
  key: string;
  neighbours: Neighbours;
  spotTolerations: readonly Toleration[];
  endsAt: Date;
}

export function avoidHash(placementKey: string): string {
  return shortHash(["spot", placementKey]);
}

/**
 * The hold has the pod's size, constraints and preferences. It cannot have its rules against other pods,
 * since it would then delay them, so it keeps to the pod's zone and off labelled nodes instead.
 */
export function proofFor(
  { pod, node }: Member,
  { key, neighbours, spotTolerations, endsAt }: ProofContext,
): Proof {
  const { requests, nodeSelector, affinity, tolerations } = ownShape(pod);
  const zone = node && zoneOf(node);
  const avoidedNodes = refusedNodes(pod, neighbours);
  const requirements: Requirement[] = [SPOT];
  if (zone !== undefined && isBoundToZone(pod)) {
    requirements.push({ key: ZONE_LABEL, operator: "In", values: [zone] });
  }
  if (avoidedNodes.size > 0) {
    requirements.push(avoiding(avoidHash(key)));
  }
  const hold = {
    slot: pod.metadata.uid,
    requests,
    nodeSelector,
    affinity: narrowAffinity(
      { nodeAffinity: affinity?.nodeAffinity, podAffinity: podAffinityFor(pod) },
      requirements,
    ),
    tolerations: [...tolerations, ...spotTolerations],
    endsAt,
  };
  return { hold, avoidedNodes };
}

/** By a volume, or because its siblings have the other zones. */
function isBoundToZone(pod: Pod): boolean {
  const rules: { topologyKey: string; labelSelector?: LabelSelector }[] = [
    ...requiredSpreadOf(pod),
    ...antiAffinityOf(pod),
  ];
  const spreads = rules.some(({ topologyKey, labelSelector }) => {
    return topologyKey === ZONE_LABEL && labelSelector && matchesSelector(labelSelector, pod.metadata.labels);
  });
  return spreads || pod.claims !== undefined;
}
