import { type KubeObject, keyOf } from "../api/core.ts";
import { backoffMs } from "../base/backoff.ts";
import { type Clock, sleep } from "../base/clock.ts";
import { messageOf } from "../base/errors.ts";
import { Listeners } from "../base/listeners.ts";
import type { Logger } from "../base/logger.ts";
import type { Client, Selection } from "./client.ts";
import { ApiError, hasStatus, isNotFound, type Status } from "./errors.ts";
import { pathOf, type Resource } from "./resources.ts";
import { Store } from "./store.ts";

/** What to watch, and what to keep of each object. */
export interface WatchSpec<Raw extends KubeObject, T extends KubeObject> extends Selection {
  resource: Resource<Raw>;
  trim(raw: Raw): T;
  /** A watch is renewed about this often, and counts as stalled after a third longer in silence. */
  renewMs?: number;
}

/**
 * - `starting`: the first list has not arrived.
 * - `live`: a watch is open.
 * - `interrupted`: the store holds what was last seen.
 * - `absent`: the server does not serve this kind, and the store is empty.
 */
export type WatchState = "starting" | "live" | "interrupted" | "absent";

export interface WatchDeps {
  client: Client;
  clock: Clock;
  log: Logger;
}

type WatchEvent<Raw> =
  { type: "ADDED" | "MODIFIED" | "DELETED" | "BOOKMARK"; object: Raw } | { type: "ERROR"; object: Status };

const RENEW_MS = 60_000;
const ABSENT_POLL_MS = 3000;
const BACKOFF = { firstMs: 100, longestMs: 5000 };
/** A watch that brought nothing and ended sooner than this counts as a failure, so that we cannot spin. */
const SHORT_WATCH_MS = 1000;

/** Keeps a store in step with the cluster: list, watch from there, and list again only when it must. */
export class Watcher<Raw extends KubeObject, T extends KubeObject> {
  readonly store: Store<T>;
  readonly spec: WatchSpec<Raw, T>;
  /** Resolves once the store has been filled, or the kind has been found absent. */
  readonly synced: Promise<void>;
  readonly #deps: WatchDeps;
  readonly #stateListeners: Listeners<[WatchState]>;
  #markSynced: () => void = () => undefined;
  #state: WatchState = "starting";
  #lastError: unknown;
  /** Where the next watch resumes. Undefined when a list must come first. */
  #resourceVersion: string | undefined;

  constructor(spec: WatchSpec<Raw, T>, deps: WatchDeps) {
    const log = deps.log.child({ resource: spec.resource.plural });
    const report = (error: unknown): void => log.error({ err: error }, "a watch listener failed");
    this.spec = spec;
    this.store = new Store(report);
    this.#deps = { ...deps, log };
    this.#stateListeners = new Listeners(report);
    this.synced = new Promise((resolve) => {
      this.#markSynced = resolve;
    });
  }

  get state(): WatchState {
    return this.#state;
  }

  /** Why the last attempt failed, until one succeeds. */
  get lastError(): unknown {
    return this.#lastError;
  }

  /** Hears of each change of state, and of each further failure in the same state. */
  onState(listener: (state: WatchState) => void, signal?: AbortSignal): void {
    this.#stateListeners.add(listener, signal);
  }

  /** Runs until the signal aborts. No failure ends it. */
  async run(signal: AbortSignal): Promise<void> {
    let failures = 0;
    while (!signal.aborted) {
      const startMs = this.#deps.clock.monotonicMs();
      let error: unknown;
      let from: string | undefined;
      try {
        from = this.#resourceVersion ?? (await this.#list(signal));
        await this.#watch(from, signal);
      } catch (caught) {
        error = caught;
      }
      const advanced = this.#resourceVersion !== from;
      const lasted = from !== undefined && this.#deps.clock.monotonicMs() - startMs >= SHORT_WATCH_MS;
      failures = advanced || lasted ? 0 : failures + 1;
      if (!signal.aborted) {
        await sleep(this.#deps.clock, this.#recover(error, failures), signal);
      }
    }
  }

  /** Decides what follows the end of a watch or a failed list, and returns the pause before it. */
  #recover(error: unknown, failures: number): number {
    if (isNotFound(error)) {
      this.#resourceVersion = undefined;
      this.store.replace(new Map());
      this.#enter("absent");
      this.#markSynced();
      return ABSENT_POLL_MS;
    }
    if (error !== undefined) {
      const expired = isVersionUnusable(error);
      if (expired) {
        this.#resourceVersion = undefined;
      }
      const level = expired || failures === 0 ? "debug" : "warn";
      this.#deps.log[level]({ error: messageOf(error), failures }, "watch interrupted");
      this.#enter(this.#state === "live" ? "interrupted" : this.#state, error);
    }
    const askedMs = error instanceof ApiError ? (error.retryAfterMs ?? 0) : 0;
    return Math.max(askedMs, failures === 0 ? 0 : backoffMs(BACKOFF, failures));
  }

  /** Fills a side buffer and swaps once, so that no reader sees a half-filled store. */
  async #list(signal: AbortSignal): Promise<string> {
    const { resource, namespace, labelSelector, fieldSelector } = this.spec;
    const objects = new Map<string, T>();
    let resourceVersion = "";
    for await (const page of this.#deps.client.pages(resource, {
      namespace,
      labelSelector,
      fieldSelector,
      signal,
    })) {
      resourceVersion = page.metadata.resourceVersion;
      for (const raw of page.items) {
        const key = keyOf(raw.metadata);
        const known = this.store.get(key);
        // Keeping what has not changed saves a second copy of the whole store.
        const object = known !== undefined && isSameVersion(known, raw) ? known : this.#trim(raw);
        if (object !== undefined) {
          objects.set(key, object);
        }
      }
    }
    this.#resourceVersion = resourceVersion;
    this.store.replace(objects);
    this.#enter("live");
    this.#markSynced();
    return resourceVersion;
  }

  #watch(resourceVersion: string, signal: AbortSignal): Promise<void> {
    const { resource, namespace, labelSelector, fieldSelector, renewMs = RENEW_MS } = this.spec;
    const timeoutSeconds = Math.ceil(renewMs / 1000);
    const query = {
      watch: true,
      allowWatchBookmarks: true,
      resourceVersion,
      timeoutSeconds,
      labelSelector,
      fieldSelector,
    };
    return this.#deps.client.stream(
      { path: pathOf(resource, { namespace }), query, timeoutMs: (renewMs * 4) / 3, signal },
      { onOpen: () => this.#enter("live"), onValue: (event) => this.#take(event as WatchEvent<Raw>) },
    );
  }

  #take(event: WatchEvent<Raw>): void {
    if (event.type === "ERROR") {
      throw new ApiError(event.object.code ?? 500, event.object);
    }
    this.#resourceVersion = event.object.metadata.resourceVersion;
    if (event.type === "BOOKMARK") {
      return;
    }
    const object = this.#trim(event.object);
    if (event.type === "DELETED" || object === undefined) {
      this.store.remove(keyOf(event.object.metadata), object);
    } else {
      this.store.put(object);
    }
  }

  /** One object that cannot be read must not stop the watch of all the others. */
  #trim(raw: Raw): T | undefined {
    try {
      return this.spec.trim(raw);
    } catch (error) {
      this.#deps.log.error(
        { object: keyOf(raw.metadata), error: messageOf(error) },
        "passed over an unreadable object",
      );
      return undefined;
    }
  }

  #enter(state: WatchState, error?: unknown): void {
    const changed = state !== this.#state || error !== undefined;
    this.#state = state;
    this.#lastError = error;
    if (changed) {
      this.#stateListeners.emit(state);
    }
  }
}

function isSameVersion(a: KubeObject, b: KubeObject): boolean {
  return a.metadata.resourceVersion === b.metadata.resourceVersion && a.metadata.uid === b.metadata.uid;
}

/** The version has been compacted away, or lies in the future because etcd was restored from a backup. */
function isVersionUnusable(error: unknown): boolean {
  return (
    hasStatus(error, 410) || (hasStatus(error, 504) && /too large resource version/i.test(error.message))
  );
}
