import type { JSX } from "preact";
import type { NodeRow, Room } from "../../protocol.ts";

export function percent(part: number, whole: number): string {
  return `${whole > 0 ? Math.min(100, (100 * part) / whole).toFixed(2) : 0}%`;
}

/** The class that gives a node its shape and colour. */
export function capacityClass({ capacityType }: NodeRow): string {
  if (capacityType === "on-demand" || capacityType === "reserved") {
    return "on-demand";
  }
  return capacityType === "spot" ? "spot" : "other";
}

/** One resource of a node: requested, then held, then free. */
export function Meter({ node, of }: { node: NodeRow; of: keyof Room }): JSX.Element {
  return (
    <span class={`meter ${capacityClass(node)}`}>
      <i class="used" style={{ width: percent(node.used[of], node.allocatable[of]) }} />
      {node.held[of] > 0 && (
        <i class="held" style={{ width: percent(node.held[of], node.allocatable[of]) }} />
      )}
    </span>
  );
}
