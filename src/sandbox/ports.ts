import { randomInt } from "node:crypto";
import { createServer } from "node:net";
import { UserError } from "../base/errors.ts";

/** Below the range of outgoing connections, one of which could take the port before its owner binds it. */
const RANGE = { from: 15_000, to: 32_000 };
const ATTEMPTS = 100;

const handedOut = new Set<number>();

export function isPortFree(port: number): Promise<boolean> {
  return new Promise((resolve) => {
    const server = createServer();
    server.once("error", () => resolve(false));
    server.listen(port, "127.0.0.1", () => server.close(() => resolve(true)));
  });
}

/** A loopback port on which nothing listens, and which this process has not been given before. */
export async function freePort(): Promise<number> {
  for (let attempt = 0; attempt < ATTEMPTS; attempt++) {
    const port = randomInt(RANGE.from, RANGE.to);
    if (!handedOut.has(port) && (await isPortFree(port))) {
      handedOut.add(port);
      return port;
    }
  }
  throw new UserError("cannot listen on 127.0.0.1. Check that the loopback interface is up.");
}
