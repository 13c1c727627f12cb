import { Hono } from "hono";
import type { Metrics } from "./metrics.ts";

/**
 * `/healthz` answers while the event loop turns: a restart would not mend an API server that is away.
 * `/readyz` says what the replica still waits for.
 */
export function probesApp(metrics: Metrics, unready: () => string[]): Hono {
  const app = new Hono();
  app.get("/healthz", (c) => c.text("ok\n"));
  app.get("/readyz", (c) => {
    const reasons = unready();
    return reasons.length === 0 ? c.text("ok\n") : c.text(`${reasons.join("\n")}\n`, 503);
  });
  app.get("/metrics", async (c) =>
    c.body(await metrics.render(), 200, { "content-type": metrics.contentType }),
  );
  return app;
}
