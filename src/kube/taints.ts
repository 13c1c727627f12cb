import type { Taint, Toleration } from "../api/core.ts";

export function tolerates(toleration: Toleration, taint: Taint): boolean {
  const effectMatches = !toleration.effect || toleration.effect === taint.effect;
  const keyMatches = !toleration.key || toleration.key === taint.key;
  const valueMatches = toleration.operator === "Exists" || (toleration.value ?? "") === (taint.value ?? "");
  return effectMatches && keyMatches && valueMatches;
}

/** The taints that would keep a pod with these tolerations off a node. */
export function repellingTaints(taints: readonly Taint[], tolerations: readonly Toleration[] = []): Taint[] {
  const binding = taints.filter((taint) => taint.effect !== "PreferNoSchedule");
  return binding.filter((taint) => !tolerations.some((toleration) => tolerates(toleration, taint)));
}

/** A toleration of exactly this taint. */
export function tolerationFor({ key, value, effect }: Taint): Toleration {
  return { key, operator: "Equal", value, effect };
}
