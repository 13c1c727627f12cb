// The Grafana dashboard: a row for each job, three panels to a line.

interface Panel {
  title: string;
  unit: string;
  /** PromQL by legend. */
  queries: Record<string, string>;
}

function panel(title: string, unit: string, queries: Record<string, string>): Panel {
  return { title, unit, queries };
}

function rate(metric: string, by: string): string {
  return `sum by (${by}) (rate(${metric}[$__rate_interval]))`;
}

function quantile(share: number, metric: string, by = "le"): string {
  return `histogram_quantile(${share}, ${rate(`${metric}_bucket`, by)})`;
}

const ROWS: Record<string, Panel[]> = {
  "Node warmup": [
    panel("Holds", "short", {
      "{{warmup}} wanted": "sum by (warmup) (breakwater_warmup_holds_wanted)",
      "{{warmup}} ready": "sum by (warmup) (breakwater_warmup_holds_ready)",
    }),
    panel("Reserved CPU", "short", {
      "{{nodepool}}": "sum by (nodepool) (breakwater_warmup_reserved_cpu_cores)",
    }),
    panel("Holds that a pod took, in the last hour", "short", {
      "{{warmup}}": "sum by (warmup) (increase(breakwater_warmup_holds_preempted_total[1h]))",
    }),
  ],
  "Spot placement": [
    panel("Pods by capacity type", "short", {
      "{{capacity_type}}": "sum by (capacity_type) (breakwater_placement_pods)",
    }),
    panel("Floor pods", "short", { "{{state}}": "sum by (state) (breakwater_placement_floor_pods)" }),
    panel("Webhook answers", "s", {
      median: quantile(0.5, "breakwater_webhook_duration_seconds"),
      "99th percentile": quantile(0.99, "breakwater_webhook_duration_seconds"),
    }),
  ],
  "Node health": [
    panel("Nodes by stage", "short", { "{{stage}}": "sum by (stage) (breakwater_health_nodes)" }),
    panel("Mass-failure guard", "short", {
      "{{scope}} {{policy}}": "max by (scope, policy) (breakwater_health_guard)",
    }),
    panel("Pods acted on", "ops", { "{{action}}": rate("breakwater_health_pods_total", "action") }),
  ],
  Operator: [
    panel("Leader", "short", { "{{pod}}": "breakwater_leader" }),
    panel("Reconciles", "ops", {
      "{{controller}} {{outcome}}": rate("breakwater_reconciles_total", "controller, outcome"),
    }),
    panel("Memory", "bytes", {
      "{{pod}}": "process_resident_memory_bytes and on (job, instance) breakwater_build_info",
    }),
  ],
};

const WIDTH = 8;
const HEIGHT = 8;

function panelsOfRow(title: string, panels: Panel[], top: number): object[] {
  const charts = panels.map(({ title, unit, queries }, column) => ({
    type: "timeseries",
    title,
    datasource: { type: "prometheus", uid: "$datasource" },
    gridPos: { x: column * WIDTH, y: top + 1, w: WIDTH, h: HEIGHT },
    fieldConfig: { defaults: { unit, min: 0 }, overrides: [] },
    targets: Object.entries(queries).map(([legendFormat, expr], index) => {
      return { refId: "ABCD"[index], expr, legendFormat };
    }),
  }));
  return [{ type: "row", title, gridPos: { x: 0, y: top, w: 3 * WIDTH, h: 1 } }, ...charts];
}

export const GRAFANA_DASHBOARD = {
  uid: "breakwater",
  title: "Breakwater",
  schemaVersion: 39,
  time: { from: "now-6h", to: "now" },
  templating: {
    list: [{ name: "datasource", label: "Data source", type: "datasource", query: "prometheus" }],
  },
  panels: Object.entries(ROWS)
    .flatMap(([title, panels], row) => panelsOfRow(title, panels, row * (HEIGHT + 1)))
    .map((each, index) => ({ id: index + 1, ...each })),
};
