import { describe, expect, it } from "vitest";
import { Store } from "../kube/store.ts";
import { View } from "./view.ts";

function winnerOf(...placements) {
  const view = new View({ of: () => ({ store: new Store((error) => expect.unreachable(String(error))) }) });
  placements.forEach((each) => view.placements.put(each));
  return view.claimants("shop/Deployment/web")[0];
}

describe("the placement that has a workload", () => {
  const placement = (name: string, day: number, change = {}, namespace = "shop") => ({
    metadata: {
      name,
      namespace,
      uid: name,
      resourceVersion: "1",
      generation: 1,
      creationTimestamp: `2026-01-0${day}T00:00:00Z`,
    },
    spec: { targetRef: { name: "web" }, podSplitThreshold: 1, ...change },
  });
  const young = placement("young", 2);
  const old = placement("old", 1);

  it("is the older, then the first by name", () => {
    const twin = placement("a-twin", 1);
    expect(winnerOf(young, old, twin)).toBe(twin);
    expect(winnerOf(twin, old, young)).toBe(twin);
  });

  it("is whichever is already accepted", () => {
    const conditions = [{ type: "Ready", status: "True", reason: "Active", observedGeneration: 1 }];
    const incumbent = { ...young, status: { conditions } };
    expect(winnerOf(old, incumbent)).toBe(incumbent);
  });

  it.each([
    ["disabled", placement("old", 1, { enabled: false })],
    ["invalid", placement("old", 1, { podSplitThreshold: 0 })],
    ["for another kind", placement("old", 1, { targetRef: { kind: "Rollout", name: "web" } })],
    ["in another namespace", placement("old", 1, {}, "other")],
  ])("is never one that is %s", (_what, other) => {
    expect(winnerOf(young, other)).toBe(young);
  });
});
