import { once } from "node:events";
import { connect, createServer, type Socket } from "node:net";
import { freePort } from "../../src/sandbox/ports.ts";

/** Deals connections out to loopback ports in turn, as a Service does to its ready pods. */
export class Balancer {
  ports: number[] = [];
  url = "";
  readonly #sockets = new Set<Socket>();
  readonly #server = createServer({ noDelay: true }, (socket) => this.#forward(socket));
  #turn = 0;

  async start(): Promise<void> {
    const port = await freePort();
    await once(this.#server.listen(port, "127.0.0.1", 2048), "listening");
    this.url = `https://127.0.0.1:${port}`;
  }

  /** Resolves once both ends have closed each open connection, so that the next call needs a new handshake. */
  async hangUp(): Promise<void> {
    const closing = [...this.#sockets].map(
      (socket) => new Promise((resolve) => socket.unpipe().resume().end().once("close", resolve)),
    );
    await Promise.all(closing);
  }

  stop(): void {
    this.#server.close();
    this.#sockets.forEach((socket) => socket.destroy());
  }

  #forward(socket: Socket): void {
    const port = this.ports[this.#turn++ % this.ports.length];
    if (port === undefined) {
      socket.destroy();
      return;
    }
    const upstream = connect({ host: "127.0.0.1", port, noDelay: true });
    for (const [from, to] of [
      [socket, upstream],
      [upstream, socket],
    ] as const) {
      this.#sockets.add(from);
      from.pipe(to);
      from.on("error", () => to.destroy()).on("close", () => this.#sockets.delete(from));
    }
  }
}
