import { HEARTBEAT_MS, type Update } from "../protocol.ts";
import { applyUpdate, NO_TABLES, type State } from "./state.ts";

const RETRY_MS = 1000;
const SILENCE_MS = 3 * HEARTBEAT_MS;

/** Tells the listener of each new state for as long as the page lives. */
export function follow(listener: (state: State) => void): void {
  let state: State = { link: "connecting", tables: NO_TABLES };
  let source: EventSource | undefined;
  let timer: number | undefined;

  function close(): void {
    source?.close();
    window.clearTimeout(timer);
  }

  function show(next: State): void {
    state = next;
    listener(state);
  }

  function lose(): void {
    close();
    timer = window.setTimeout(open, RETRY_MS);
    show({ ...state, link: "lost" });
  }

  function expectMore(): void {
    window.clearTimeout(timer);
    timer = window.setTimeout(lose, SILENCE_MS);
  }

  function open(): void {
    close();
    let tables = NO_TABLES;
    source = new EventSource("stream");
    source.addEventListener("error", lose);
    source.addEventListener("message", ({ data }: MessageEvent<string>) => {
      expectMore();
      tables = applyUpdate(tables, JSON.parse(data) as Update);
      show({ link: "open", tables });
    });
    expectMore();
  }

  // A browser opens only six connections to one host, so a tab that nobody sees gives its own up.
  const openIfSeen = (): void => (document.hidden ? close() : open());
  document.addEventListener("visibilitychange", openIfSeen);
  show(state);
  openIfSeen();
}
