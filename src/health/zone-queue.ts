import type { Clock } from "../base/clock.ts";
import type { Node } from "../kube/node.ts";
import { zoneKeyOf } from "./node-facts.ts";

/** Spaces out the NoExecute taints in each zone. Times are monotonic. */
export class ZoneQueue {
  readonly #clock: Clock;
  /** The latest turn of each zone, with its node until that has been tainted. */
  readonly #turns = new Map<string, { atMs: number; node?: string }>();

  constructor(clock: Clock) {
    this.#clock = clock;
  }

  /** A node whose write failed keeps its turn, but holds up the others for one interval only. */
  turnMs(node: Node, intervalMs: number): number {
    const last = this.#turns.get(zoneKeyOf(node));
    if (intervalMs === Infinity) {
      return Infinity;
    }
    return last === undefined || last.node === node.metadata.name ? -Infinity : last.atMs + intervalMs;
  }

  /** Call it before the write, so that no other node takes the same turn meanwhile. */
  take(node: Node): void {
    const { name } = node.metadata;
    if (this.#turns.get(zoneKeyOf(node))?.node !== name) {
      this.#turns.set(zoneKeyOf(node), { atMs: this.#clock.monotonicMs(), node: name });
    }
  }

  used(node: Node): void {
    this.#turns.set(zoneKeyOf(node), { atMs: this.#clock.monotonicMs() });
  }
}
