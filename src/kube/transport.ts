import { type Dispatcher, Pool, ProxyAgent } from "undici";
import type { Credential, Credentials } from "./auth/credentials.ts";
import { ConnectionError } from "./errors.ts";

export interface Connection {
  /** The API server's URL with no trailing slash. It may have a path, as behind a gateway. */
  server: string;
  credentials: Credentials;
  ca?: string;
  insecure?: boolean;
  serverName?: string;
  proxyUrl?: string;
  impersonate?: { user: string; groups: readonly string[] };
}

export interface HttpRequest {
  method: "GET" | "POST" | "PUT" | "PATCH" | "DELETE";
  path: string;
  body?: string;
  contentType?: string;
  /** Never queues behind other requests. For watches, Leases and whatever else a deadline depends on. */
  urgent?: boolean;
  signal: AbortSignal;
  /** Runs just before each send, and may throw to prevent it. */
  beforeSend?: () => void;
}

export type HttpResponse = Dispatcher.ResponseData;

interface Pools {
  cert: string | undefined;
  capped: Dispatcher;
  uncapped: Dispatcher;
}

const MAX_CONNECTIONS = 16;
const CONNECT_TIMEOUT_MS = 10_000;
/** Below the idle time-outs of the API server and of common load balancers. */
const KEEP_ALIVE_MS = 30_000;

/** Authenticated HTTP to one API server, on keep-alive connections. */
export class Transport {
  readonly server: string;
  readonly #connection: Connection;
  readonly #origin: string;
  readonly #basePath: string;
  readonly #userAgent: string;
  #pools: Pools | undefined;
  #closed = false;

  constructor(connection: Connection, userAgent = "breakwater") {
    const url = new URL(connection.server);
    this.server = connection.server;
    this.#connection = connection;
    this.#origin = url.origin;
    this.#basePath = url.pathname.replace(/\/$/, "");
    this.#userAgent = userAgent;
  }

  /** A 401 is tried once more if fresh credentials can be had. */
  async send(request: HttpRequest): Promise<HttpResponse> {
    const { credentials } = this.#connection;
    const credential = await credentials.get();
    const response = await this.#sendAs(credential, request);
    if (response.statusCode !== 401) {
      return response;
    }
    await response.body.dump();
    credentials.reject(credential);
    return this.#sendAs(await credentials.get(), request);
  }

  async close(): Promise<void> {
    this.#closed = true;
    await Promise.all([this.#pools?.capped.destroy(), this.#pools?.uncapped.destroy()]);
  }

  async #sendAs(credential: Credential, request: HttpRequest): Promise<HttpResponse> {
    request.beforeSend?.();
    try {
      const pools = this.#poolsFor(credential);
      return await (request.urgent ? pools.uncapped : pools.capped).request({
        origin: this.#origin,
        path: this.#basePath + request.path,
        method: request.method,
        headers: this.#headers(credential, request),
        body: request.body,
        signal: request.signal,
      });
    } catch (error) {
      throw new ConnectionError(this.server, error);
    }
  }

  #headers(credential: Credential, request: HttpRequest): Record<string, string | string[] | undefined> {
    const { impersonate } = this.#connection;
    return {
      accept: "application/json",
      "user-agent": this.#userAgent,
      authorization: credential.authorization,
      "content-type": request.body === undefined ? undefined : (request.contentType ?? "application/json"),
      "impersonate-user": impersonate?.user,
      "impersonate-group": impersonate?.groups.length ? [...impersonate.groups] : undefined,
    };
  }

  /** A client certificate belongs to a connection, so a new certificate needs new pools. */
  #poolsFor(credential: Credential): Pools {
    if (this.#closed) {
      throw new Error("the client is closed");
    }
    if (this.#pools === undefined || this.#pools.cert !== credential.cert) {
      void Promise.allSettled([this.#pools?.capped.close(), this.#pools?.uncapped.close()]);
      this.#pools = {
        cert: credential.cert,
        capped: this.#openPool(credential, MAX_CONNECTIONS),
        uncapped: this.#openPool(credential, undefined),
      };
    }
    return this.#pools;
  }

  #openPool({ cert, key }: Credential, connections: number | undefined): Dispatcher {
    const { ca, insecure, serverName, proxyUrl } = this.#connection;
    const tls = {
      ca,
      cert,
      key,
      servername: serverName,
      rejectUnauthorized: !insecure,
      timeout: CONNECT_TIMEOUT_MS,
    };
    // Time-outs are the caller's, through the request's signal.
    const options = { connections, keepAliveTimeout: KEEP_ALIVE_MS, headersTimeout: 0, bodyTimeout: 0 };
    if (proxyUrl !== undefined) {
      return new ProxyAgent({ ...options, uri: proxyUrl, requestTls: tls });
    }
    return new Pool(this.#origin, { ...options, connect: tls });
  }
}
