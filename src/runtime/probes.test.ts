import { expect, it } from "vitest";
import { Metrics } from "./metrics.ts";
import { probesApp } from "./probes.ts";

it("is alive while it is not ready, and says what it waits for", async () => {
  const reasons = ["pods have not synced"];
  const app = probesApp(new Metrics(), () => reasons);
  const unready = await app.request("/readyz");
  expect([unready.status, await unready.text()]).toEqual([503, "pods have not synced\n"]);
  expect((await app.request("/healthz")).status).toBe(200);
  reasons.pop();
  expect((await app.request("/readyz")).status).toBe(200);
});

it("serves no sample of a gauge with no labels while it has no reading", async () => {
  const metrics = new Metrics();
  const samples = [{ labels: {}, value: 1 }];
  metrics.gauge({ name: "available", help: "Available.", labels: [] }, () => samples);
  expect(await metrics.render()).toMatch(/^breakwater_available 1$/m);
  samples.pop();
  expect(await metrics.render()).not.toMatch(/^breakwater_available/m);
});

it("serves counters that outlive a term, and gauges that do not outlive their object", async () => {
  const metrics = new Metrics();
  const scrape = async () => (await probesApp(metrics, () => []).request("/metrics")).text();
  const samples = [{ labels: { pool: "a" }, value: 3 }];
  for (const _term of [1, 2]) {
    metrics.counter({ name: "terms_total", help: "Terms.", labels: [] }).inc({});
    metrics.gauge({ name: "holds", help: "Holds.", labels: ["pool"] }, () => samples);
  }
  expect(await scrape()).toContain("breakwater_terms_total 2");
  expect(await scrape()).toContain('breakwater_holds{pool="a"} 3');
  samples.pop();
  expect(await scrape()).not.toContain("breakwater_holds{");
});
