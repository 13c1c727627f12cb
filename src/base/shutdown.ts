import { setMaxListeners } from "node:events";

/** A signal that aborts on SIGTERM or SIGINT. If the process is still there `patienceMs` later, it is ended. */
export function shutdownSignal(patienceMs: number): AbortSignal {
  const abort = new AbortController();
  setMaxListeners(0, abort.signal);
  const stop = (): void => {
    abort.abort();
    setTimeout(() => process.exit(1), patienceMs).unref();
  };
  process.on("SIGTERM", stop);
  process.on("SIGINT", stop);
  return abort.signal;
}
