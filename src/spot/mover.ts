import { MOVE_LABEL_PREFIX } from "../api/spot-placement-names.ts";
import { forEachLimited } from "../base/concurrency.ts";
import { launchRefusal, launchReportWatch } from "../capacity/launch-reports.ts";
import { type PodSettings, slotOf } from "../capacity/own-pod.ts";
import { OwnPods } from "../capacity/own-pods.ts";
import { ApiError, ignoring } from "../kube/errors.ts";
import type { Node } from "../kube/node.ts";
import type { Pod } from "../kube/pod.ts";
import { NODES, PODS } from "../kube/resources.ts";
import type { Index } from "../kube/store.ts";
import type { Term } from "../runtime/job.ts";
import { avoidLabel, type Proof } from "./proof.ts";
import type { RebalanceSnapshot } from "./rebalance.ts";
import type { View } from "./view.ts";

const PARALLEL_WRITES = 8;

function moveLabelsOf(node: Node): string[] {
  return Object.keys(node.metadata.labels ?? {}).filter((label) => label.startsWith(MOVE_LABEL_PREFIX));
}

const labelledNodes: Index<Node> = (node) => (moveLabelsOf(node).length > 0 ? "labelled" : undefined);

/** The writes of rebalancing: holds, the node labels that steer them, and evictions. */
export class Mover {
  readonly holds: OwnPods;
  readonly #term: Term;
  readonly #view: View;
  /** The API server's words, for each placement whose hold it has refused. */
  readonly #refusals = new Map<string, string>();
  /** The nodes that we have labelled for each placement, which the cache may not show yet. */
  readonly #labelled = new Map<string, readonly string[]>();

  constructor(term: Term, view: View, settings: PodSettings) {
    this.#term = term;
    this.#view = view;
    this.holds = new OwnPods(term, "spot", settings);
  }

  observeHold(key: string, podUid: string | undefined): RebalanceSnapshot["hold"] {
    const pod = this.holds.of(key, "hold").find((hold) => slotOf(hold) === podUid);
    const reports = this.#term.watches.of(launchReportWatch(this.#term.namespace)).store;
    return {
      pod,
      node: this.#view.nodes.get(pod?.nodeName ?? ""),
      trouble: pod ? launchRefusal(reports, pod) : this.#refusals.get(key),
    };
  }

  /** Brings a placement's hold and labels in line with the proof, and says when to do so again. */
  async prove(key: string, proof: Proof | undefined): Promise<Date | undefined> {
    await this.#labelNodes(key, proof?.avoidedNodes ?? []);
    const { refusal, retryAt } = await this.holds.syncHolds(
      { job: "spot", key },
      proof?.hold ? [proof.hold] : [],
    );
    const isNews = refusal !== undefined && refusal !== this.#refusals.get(key);
    if (refusal === undefined) {
      this.#refusals.delete(key);
    } else {
      this.#refusals.set(key, refusal);
    }
    return isNews ? this.#term.clock.now() : retryAt;
  }

  /** Takes off the labels of placements that were deleted while no leader was looking. */
  async sweepLabels(placementKeys: readonly string[]): Promise<void> {
    const known = new Set(placementKeys.map(avoidLabel));
    await forEachLimited(this.#view.nodes.find(labelledNodes, "labelled"), PARALLEL_WRITES, async (node) => {
      for (const label of moveLabelsOf(node).filter((each) => !known.has(each))) {
        await this.#label(node.metadata.name, label, null);
      }
    });
  }

  /** The API server's words if it refuses, as it does when a disruption budget has no room. */
  async evict({ metadata }: Pod, dryRun: boolean): Promise<string | undefined> {
    const { name, namespace, uid } = metadata;
    const eviction = {
      apiVersion: "policy/v1",
      kind: "Eviction",
      metadata: { name, namespace },
      deleteOptions: { preconditions: { uid } },
    };
    try {
      await this.#term.client.create(PODS, eviction, { subresource: "eviction", dryRun, retry: false });
      return undefined;
    } catch (error) {
      if (error instanceof ApiError) {
        return error.message;
      }
      throw error;
    }
  }

  async #labelNodes(key: string, wanted: readonly string[]): Promise<void> {
    const label = avoidLabel(key);
    const cached = this.#view.nodes
      .find(labelledNodes, "labelled")
      .filter((node) => moveLabelsOf(node).includes(label));
    const present = new Set([
      ...cached.map((node) => node.metadata.name),
      ...(this.#labelled.get(key) ?? []),
    ]);
    const changes = [
      ...wanted.filter((name) => !present.has(name)).map((name) => [name, "true"] as const),
      ...[...present].filter((name) => !wanted.includes(name)).map((name) => [name, null] as const),
    ];
    await forEachLimited(changes, PARALLEL_WRITES, ([name, value]) => this.#label(name, label, value));
    if (wanted.length === 0) {
      this.#labelled.delete(key);
    } else {
      this.#labelled.set(key, wanted);
    }
  }

  async #label(name: string, label: string, value: string | null): Promise<void> {
    await this.#term.client
      .patch(NODES, { name }, { metadata: { labels: { [label]: value } } })
      .catch(ignoring(404));
  }
}
