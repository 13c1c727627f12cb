import { once } from "node:events";
import { readFile, writeFile } from "node:fs/promises";
import type { IncomingMessage, ServerResponse } from "node:http";
import { Agent, createServer, request, type Server } from "node:https";
import { join } from "node:path";
import type { Cluster } from "../../../src/sandbox/cluster.ts";
import { freePort } from "../../../src/sandbox/ports.ts";

/** "lost" carries a request out and then answers 500, which is how a retry comes to double something. */
export type Mishap = 429 | 500 | "lost";

/** Stands between the operator and the sandbox's API server, and passes credentials on as they are. */
export class FaultyProxy {
  /** Decides the fate of each request. */
  mishap: () => Mishap | undefined = () => undefined;
  mishaps = 0;
  /** The path of each DELETE that was passed on. */
  readonly deletions: string[] = [];
  kubeconfig = "";
  readonly #watches = new Set<ServerResponse>();
  #server: Server | undefined;
  #agent: Agent | undefined;

  async start(cluster: Cluster): Promise<void> {
    const read = (name: string) => readFile(join(cluster.directory, name), "utf8");
    const upstream = cluster.client.server;
    const port = await freePort();
    const identity = { cert: await read("apiserver.crt"), key: await read("apiserver.key") };
    this.#agent = new Agent({ ca: await read("ca.crt"), keepAlive: true });
    this.#server = createServer({ ...identity, keepAliveTimeout: 120_000 }, (incoming, response) =>
      this.#forward(upstream, incoming, response),
    );
    await once(this.#server.listen(port, "127.0.0.1"), "listening");
    this.kubeconfig = join(cluster.directory, "proxied-kubeconfig");
    const original = await readFile(cluster.kubeconfig, "utf8");
    await writeFile(this.kubeconfig, original.replace(upstream, `https://127.0.0.1:${port}`));
  }

  /** Returns how many there were. */
  cutWatches(): number {
    const open = [...this.#watches];
    for (const response of open) {
      response.destroy();
    }
    return open.length;
  }

  stop(): void {
    this.#server?.close().closeAllConnections();
    this.#agent?.destroy();
  }

  #forward(upstream: string, incoming: IncomingMessage, response: ServerResponse): void {
    const { method, headers, url = "/" } = incoming;
    const mishap = this.mishap();
    this.mishaps += Number(mishap !== undefined);
    if (typeof mishap === "number") {
      incoming.resume();
      refuse(response, mishap);
      return;
    }
    if (method === "DELETE") {
      this.deletions.push(url);
    }
    const outgoing = request(upstream + url, { method, headers, agent: this.#agent }, (answer) => {
      if (mishap === "lost") {
        answer.destroy();
        refuse(response, 500);
        return;
      }
      response.writeHead(answer.statusCode ?? 500, answer.headers).flushHeaders();
      answer.on("error", () => response.destroy()).pipe(response);
    });
    incoming.pipe(outgoing).on("error", () => response.destroy());
    if (url.includes("watch=true")) {
      this.#watches.add(response);
    }
    response.on("close", () => {
      this.#watches.delete(response);
      if (!response.writableFinished) {
        outgoing.destroy();
      }
    });
  }
}

function refuse(response: ServerResponse, code: number): void {
  const status = { kind: "Status", code, message: "a fault that the test made" };
  response.writeHead(code, {
    "content-type": "application/json",
    ...(code === 429 && { "retry-after": "1" }),
  });
  response.end(JSON.stringify(status));
}
