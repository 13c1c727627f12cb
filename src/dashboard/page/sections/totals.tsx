import type { JSX } from "preact";
import type { SourceName } from "../../protocol.ts";
import { count, dotted, number } from "../format.ts";
import { capacityClass } from "../parts/meter.tsx";
import { clusterOf, type Tables } from "../state.ts";

function sum<T>(items: readonly T[], amount: (item: T) => number | undefined): number {
  return items.reduce((total, item) => total + (amount(item) ?? 0), 0);
}

interface Total {
  label: string;
  /** What the figure is read from. Without that it would be a false zero. */
  source: SourceName;
  figure: number;
  unit: string;
  detail: string;
}

function totalsOf(tables: Tables): Total[] {
  const nodes = [...tables.nodes.values()];
  const placements = [...tables.placements.values()];
  const ofClass = (name: string): string =>
    number(sum(nodes, (node) => Number(capacityClass(node) === name)));
  const holds = sum(nodes, (node) => sum(node.holds, (hold) => hold.count));
  const covered = sum([...tables.policies.values()], (policy) => policy.nodes?.covered);
  return [
    {
      label: "Nodes",
      source: "nodes",
      figure: nodes.length,
      unit: `in ${count(new Set(nodes.flatMap((node) => node.pool ?? [])).size, "pool")}`,
      detail: dotted(`${ofClass("on-demand")} On-Demand`, `${ofClass("spot")} Spot`),
    },
    {
      label: "Held room",
      source: "pods",
      figure: sum(nodes, (node) => node.held.cpu),
      unit: "CPU",
      detail: dotted(`${number(sum(nodes, (node) => node.held.memoryGi))} GiB`, count(holds, "hold")),
    },
    {
      label: "Floor pods standing",
      source: "placements",
      figure: sum(placements, ({ floor }) => floor?.standing),
      unit: `of ${number(sum(placements, ({ floor }) => floor?.wanted))}`,
      detail: `${count(
        sum(placements, ({ fact }) => fact?.spot),
        "pod",
      )} on Spot`,
    },
    {
      label: "Healthy nodes",
      source: "nodes",
      figure: sum(nodes, (node) => Number(node.trouble === undefined)),
      unit: `of ${number(nodes.length)}`,
      detail: `${number(covered)} under a policy`,
    },
  ];
}

export function Totals({ tables }: { tables: Tables }): JSX.Element {
  const sources = clusterOf(tables)?.sources;
  return (
    <dl class="totals panel">
      {totalsOf(tables).map(({ label, source, figure, unit, detail }) => {
        const isKnown = figure > 0 || sources?.[source].state === "live";
        return (
          <div key={label}>
            <dt>{label}</dt>
            <dd>
              <strong>{isKnown ? number(figure) : "–"}</strong> {isKnown && unit}
            </dd>
            <dd>{isKnown ? detail : "Not known"}</dd>
          </div>
        );
      })}
    </dl>
  );
}
