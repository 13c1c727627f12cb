// The only file that knows the metrics library.
import * as prometheus from "prom-client";

type Values<Label extends string> = Record<Label, string>;

export interface MetricSpec<Label extends string> {
  /** Without the `breakwater_` prefix. */
  name: string;
  help: string;
  labels: readonly Label[];
}

export interface Counter<Label extends string> {
  inc(labels: Values<Label>, by?: number): void;
}

export interface Histogram<Label extends string> {
  observe(labels: Values<Label>, value: number): void;
}

export interface Sample<Label extends string> {
  labels: Values<Label>;
  value: number;
}

export class Metrics {
  readonly #registry = new prometheus.Registry();

  get contentType(): string {
    return this.#registry.contentType;
  }

  /** Memory, CPU, garbage collection and event loop delay, under their usual names. */
  includeProcess(): void {
    prometheus.collectDefaultMetrics({ register: this.#registry, eventLoopMonitoringPrecision: 20 });
  }

  /** Asking again for the same name gives the same counter, so it outlives a leader's term. */
  counter<Label extends string>(spec: MetricSpec<Label>): Counter<Label> {
    return this.#existing<Counter<Label>>(spec) ?? new prometheus.Counter(this.#configuration(spec));
  }

  histogram<Label extends string>(spec: MetricSpec<Label> & { buckets: number[] }): Histogram<Label> {
    const configuration = { ...this.#configuration(spec), buckets: spec.buckets };
    return this.#existing<Histogram<Label>>(spec) ?? new prometheus.Histogram(configuration);
  }

  /** A gauge is read at each scrape, so no series outlives its object. A later call replaces the reader. */
  gauge<Label extends string>(spec: MetricSpec<Label>, read: () => Iterable<Sample<Label>>): void {
    const configuration = this.#configuration(spec);
    this.#registry.removeSingleMetric(configuration.name);
    const gauge: prometheus.Gauge<Label> = new prometheus.Gauge({
      ...configuration,
      collect() {
        gauge.reset();
        // A reset leaves a gauge with no labels at 0, which an alert would take for a reading.
        gauge.remove({});
        for (const sample of read()) {
          gauge.set(sample.labels, sample.value);
        }
      },
    });
  }

  render(): Promise<string> {
    return this.#registry.metrics();
  }

  #existing<T>(spec: MetricSpec<string>): T | undefined {
    return this.#registry.getSingleMetric(this.#configuration(spec).name) as T | undefined;
  }

  #configuration<Label extends string>(
    spec: MetricSpec<Label>,
  ): { name: string; help: string; labelNames: readonly Label[]; registers: prometheus.Registry[] } {
    return {
      name: `breakwater_${spec.name}`,
      help: spec.help,
      labelNames: spec.labels,
      registers: [this.#registry],
    };
  }
}
