import { once } from "node:events";
import { writeFile } from "node:fs/promises";
import { createServer, type IncomingMessage, type ServerResponse } from "node:http";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { text } from "node:stream/consumers";
import { setTimeout as sleep } from "node:timers/promises";
import { systemClock } from "../../src/base/clock.ts";
import { findConnection } from "../../src/kube/auth/connection.ts";
import { type HttpRequest, Transport } from "../../src/kube/transport.ts";
import { freePort } from "../../src/sandbox/ports.ts";
import { scratchDirectory } from "../../src/sandbox/processes.ts";

/** Stands between the operator and the real API server, to list calls, fail some or delay a watch. */
export class ApiRelay {
  /** How late the events of the pod watch arrive. */
  podWatchLagMs = 0;
  /** Calls other than watches that match get a 500. */
  failing: RegExp | undefined;
  /** Every call but the watches, as "METHOD path". */
  readonly calls: string[] = [];
  readonly #server = createServer((request, response) => {
    this.#forward(request, response).catch(() => response.destroy());
  });
  readonly directory = scratchDirectory(join(tmpdir(), "breakwater-relay-"));
  #transport: Transport | undefined;

  /** Resolves with a kubeconfig that leads through the relay. */
  async start(kubeconfig: string): Promise<string> {
    const connection = await findConnection({ kubeconfig }, systemClock);
    this.#transport = new Transport(connection, "breakwater/relayed");
    const port = await freePort();
    this.#server.keepAliveTimeout = 60_000;
    await once(this.#server.listen(port, "127.0.0.1"), "listening");
    const config = {
      "current-context": "relay",
      contexts: [{ name: "relay", context: { cluster: "relay" } }],
      clusters: [{ name: "relay", cluster: { server: `http://127.0.0.1:${port}` } }],
    };
    const path = join(this.directory.path, "kubeconfig");
    await writeFile(path, JSON.stringify(config));
    return path;
  }

  async stop(): Promise<void> {
    this.#server.close().closeAllConnections();
    await this.#transport?.close();
    await this.directory.remove();
  }

  async #forward(request: IncomingMessage, response: ServerResponse): Promise<void> {
    const { url: path = "", method } = request;
    if (!path.includes("watch=true")) {
      this.calls.push(`${method} ${path}`);
      if (this.failing?.test(`${method} ${path}`)) {
        response.writeHead(500).end("{}");
        return;
      }
    }
    const gone = new AbortController();
    response.on("close", () => gone.abort());
    const answer = await this.#transport!.send({
      method: method as HttpRequest["method"],
      path,
      body: (await text(request)) || undefined,
      contentType: request.headers["content-type"],
      urgent: true,
      signal: gone.signal,
    });
    response.writeHead(answer.statusCode, { "content-type": "application/json" }).flushHeaders();
    const lags = path.startsWith("/api/v1/pods?watch=true");
    let written: Promise<unknown> = Promise.resolve();
    for await (const chunk of answer.body) {
      const due = lags && this.podWatchLagMs > 0 ? sleep(this.podWatchLagMs) : undefined;
      written = Promise.all([written, due]).then(() => response.write(chunk));
    }
    await written;
    response.end();
  }
}
