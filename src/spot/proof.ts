// The hold that proves that Spot has room for a pod's replacement.
import type { LabelSelector, Requirement, Toleration } from "../api/core.ts";
import { HOSTNAME_LABEL, ZONE_LABEL } from "../api/names.ts";
import { MOVE_LABEL_PREFIX } from "../api/spot-placement-names.ts";
import { shortHash } from "../base/hash.ts";
import type { Hold } from "../capacity/hold.ts";
import { zoneOf } from "../kube/node.ts";
import type { Pod } from "../kube/pod.ts";
import { matchesSelector, narrowAffinity } from "../kube/selectors.ts";
import { type Member, select } from "./census.ts";
import { ownShape, SPOT } from "./constraints.ts";

export interface Proof {
  /** Unset while a hold that proves nothing is cleared away. */
  hold?: Hold;
  /** The Spot nodes that the replacement would refuse. They carry the owner's `avoidLabel` while the hold exists. */
  avoidedNodes: string[];
}

export function avoidLabel(placementKey: string): string {
  return MOVE_LABEL_PREFIX + shortHash(placementKey);
}

/**
 * The hold has the pod's size, node constraints and preferences. It cannot have its rules about other pods,
 * since it would then delay them, so it keeps to the pod's zone and off its siblings' nodes instead.
 */
export function proofFor(
  placementKey: string,
  mover: Member,
  members: readonly Member[],
  spotTolerations: readonly Toleration[],
  endsAt: Date,
): Proof {
  const { pod, node } = mover;
  const { requests, nodeSelector, affinity, tolerations } = ownShape(pod);
  const zone = node && zoneOf(node);
  const requirements: Requirement[] = [SPOT];
  if (zone !== undefined && (pod.claims !== undefined || keepsApart(pod, ZONE_LABEL))) {
    requirements.push({ key: ZONE_LABEL, operator: "In", values: [zone] });
  }
  const shunsSiblings = keepsApart(pod, HOSTNAME_LABEL);
  if (shunsSiblings) {
    requirements.push({ key: avoidLabel(placementKey), operator: "DoesNotExist" });
  }
  const siblings = shunsSiblings ? select(members, undefined, "spot") : [];
  return {
    hold: {
      slot: pod.metadata.uid,
      requests,
      nodeSelector,
      affinity: narrowAffinity({ nodeAffinity: affinity?.nodeAffinity }, requirements),
      tolerations: [...tolerations, ...spotTolerations],
      endsAt,
    },
    avoidedNodes: [...new Set(siblings.flatMap((sibling) => sibling.pod.nodeName ?? []))],
  };
}

/** Whether the pod must be spread over this topology, or kept from its own kind in it. */
function keepsApart({ shape, metadata }: Pod, topologyKey: string): boolean {
  const spreads = shape.topologySpreadConstraints?.filter(
    (each) => each.whenUnsatisfiable === "DoNotSchedule",
  );
  const repels = shape.affinity?.podAntiAffinity?.requiredDuringSchedulingIgnoredDuringExecution;
  const rules: { topologyKey: string; labelSelector?: LabelSelector }[] = [
    ...(spreads ?? []),
    ...(repels ?? []),
  ];
  return rules.some(
    (rule) =>
      rule.topologyKey === topologyKey &&
      rule.labelSelector &&
      matchesSelector(rule.labelSelector, metadata.labels),
  );
}
