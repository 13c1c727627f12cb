import { type Dispatcher, Pool, ProxyAgent } from "undici";
import type { Credential } from "./auth/credentials.ts";

/** How the API server is reached and recognised. */
export interface Route {
  /** The API server's URL with no trailing slash. It may have a path, as behind a gateway. */
  server: string;
  ca?: string;
  insecure?: boolean;
  serverName?: string;
  proxyUrl?: string;
}

const MAX_CONNECTIONS = 16;
const CONNECT_TIMEOUT_MS = 10_000;
/** Below the idle time-outs of the API server and of common load balancers. */
const KEEP_ALIVE_MS = 30_000;

/** Keep-alive connections to one server: a capped pool for ordinary requests, and an uncapped one. */
export class Pools {
  readonly #route: Route;
  readonly #open = new Set<Dispatcher>();
  #current: { cert: string | undefined; capped: Dispatcher; uncapped: Dispatcher } | undefined;
  #closed = false;

  constructor(route: Route) {
    this.#route = route;
  }

  /** A client certificate belongs to a connection, so a new certificate needs new pools. */
  pick(credential: Credential, urgent: boolean): Dispatcher {
    if (this.#closed) {
      throw new Error("the client is closed");
    }
    if (this.#current === undefined || this.#current.cert !== credential.cert) {
      this.#retire();
      this.#current = {
        cert: credential.cert,
        capped: this.#create(credential, MAX_CONNECTIONS),
        uncapped: this.#create(credential, undefined),
      };
    }
    return urgent ? this.#current.uncapped : this.#current.capped;
  }

  async close(): Promise<void> {
    this.#closed = true;
    await Promise.all([...this.#open].map((pool) => pool.destroy()));
  }

  /** Requests under way on the old connections may finish. */
  #retire(): void {
    for (const pool of this.#current ? [this.#current.capped, this.#current.uncapped] : []) {
      const forget = (): boolean => this.#open.delete(pool);
      pool.close().then(forget, forget);
    }
  }

  #create({ cert, key }: Credential, connections: number | undefined): Dispatcher {
    const { server, ca, insecure, serverName, proxyUrl } = this.#route;
    const timeout = CONNECT_TIMEOUT_MS;
    const tls = { ca, cert, key, servername: serverName, rejectUnauthorized: !insecure, timeout };
    // Time-outs are the caller's, through the request's signal.
    const options = { connections, keepAliveTimeout: KEEP_ALIVE_MS, headersTimeout: 0, bodyTimeout: 0 };
    const pool =
      proxyUrl === undefined
        ? new Pool(new URL(server).origin, { ...options, connect: tls })
        : new ProxyAgent({ ...options, uri: proxyUrl, requestTls: tls, clientFactory: tunnelPool });
    this.#open.add(pool);
    return pool;
  }
}

/** A proxy that never answers CONNECT would otherwise tie up a connection for five minutes. */
function tunnelPool(origin: URL, options: object): Dispatcher {
  return new Pool(origin, { ...options, headersTimeout: CONNECT_TIMEOUT_MS });
}

/** Runs the check once a request has its connection, which can be long after it was made. A throw stops it. */
export function checkedAtTheWire(pool: Dispatcher, check: () => void): Dispatcher {
  return pool.compose((dispatch) => (options, handler) => {
    return dispatch(options, {
      onRequestStart(controller, context) {
        try {
          check();
        } catch (error) {
          controller.abort(error as Error);
          return;
        }
        handler.onRequestStart?.(controller, context);
      },
      onResponseStart: (...args) => handler.onResponseStart?.(...args),
      onResponseData: (...args) => handler.onResponseData?.(...args),
      onResponseEnd: (...args) => handler.onResponseEnd?.(...args),
      onResponseError: (...args) => handler.onResponseError?.(...args),
    });
  });
}
