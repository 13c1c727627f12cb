import { timestamp } from "../../base/clock.ts";
import type { Client } from "../../kube/client.ts";
import { ignoring } from "../../kube/errors.ts";
import { EVENTS } from "../../kube/resources.ts";
import type { RawPod } from "../../kube/wire.ts";

const QUIET_MS = 5 * 60_000;

/** Tells why a pod gets no node. Like Karpenter it does so once in five minutes, even if the reason changes. */
export class FailureEvents {
  readonly #client: Client;
  readonly #toldAtMs = new Map<string, number>();

  constructor(client: Client) {
    this.#client = client;
  }

  forget(pod: RawPod): void {
    this.#toldAtMs.delete(pod.metadata.uid);
  }

  async tell(pod: RawPod, reason: string): Promise<void> {
    const { name, namespace, uid } = pod.metadata;
    if (performance.now() - (this.#toldAtMs.get(uid) ?? -Infinity) < QUIET_MS) {
      return;
    }
    const now = timestamp(new Date());
    const event = {
      metadata: { name: `${name.slice(0, 230)}.${Date.now().toString(16)}`, namespace },
      involvedObject: { apiVersion: "v1", kind: "Pod", name, namespace, uid },
      type: "Warning",
      reason: "FailedScheduling",
      message: `Failed to schedule pod, ${reason}`,
      source: { component: "karpenter" },
      reportingComponent: "karpenter",
      firstTimestamp: now,
      lastTimestamp: now,
      count: 1,
    };
    // A namespace that is being deleted refuses new objects.
    await this.#client.create(EVENTS, event).catch(ignoring(403, 404));
    this.#toldAtMs.set(uid, performance.now());
  }
}
