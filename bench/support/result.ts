/** A figure beside its target, for the table at the top of docs/performance.md. */
export interface Headline {
  measure: string;
  measured: string;
  baseline?: string;
  target: string;
  met: boolean;
}

export interface Plot {
  /** The picture is docs/images/<name>.svg. */
  name: string;
  title: string;
  unit: string;
  /** `ours` sets a bar apart from the baselines. */
  bars: { label: string; value: number; ours: boolean }[];
}

/** What one benchmark found. */
export interface Result {
  title: string;
  /** What was done, how often, and what was simulated. */
  method: string;
  headlines: Headline[];
  table: { header: string[]; rows: string[][] };
  plots?: Plot[];
}

export interface StoredResult extends Result {
  machine: string;
}
