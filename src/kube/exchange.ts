import { setMaxListeners } from "node:events";
import { StringDecoder } from "node:string_decoder";
import type { CancelTimer, Clock } from "../base/clock.ts";
import { onAbort } from "../base/signals.ts";
import { ApiError, ConnectionError, type Status } from "./errors.ts";
import { withoutManagedFields } from "./managed-fields.ts";
import type { HttpRequest, HttpResponse, Transport } from "./transport.ts";

export interface Exchange extends Omit<HttpRequest, "signal"> {
  /** For `fetchJson` the whole exchange; for `streamJson` each silence. */
  timeoutMs: number;
  signals: readonly (AbortSignal | undefined)[];
  /** Leaves `managedFields` out of the answer. A stream always does. */
  lean?: boolean;
}

export interface StreamHandlers {
  onOpen(): void;
  onValue(value: unknown): void;
}

/** One request and its JSON answer, with no retry. */
export async function fetchJson(transport: Transport, clock: Clock, exchange: Exchange): Promise<unknown> {
  const { abort, release } = linkedAbort(exchange.signals);
  const cancel = clock.after(exchange.timeoutMs, () => {
    abort.abort(new Error(`no answer within ${exchange.timeoutMs / 1000} s`));
  });
  try {
    const response = await transport.send({ ...exchange, signal: abort.signal });
    await throwIfRefused(response, clock);
    const parse = (text: string): unknown => JSON.parse(exchange.lean ? withoutManagedFields(text) : text);
    return await response.body
      .text()
      .then(parse)
      .catch((error: unknown) => {
        throw new ConnectionError(transport.server, error);
      });
  } finally {
    cancel();
    release();
  }
}

/** One request whose answer is a JSON value a line. Resolves when the server ends it. */
export async function streamJson(
  transport: Transport,
  clock: Clock,
  exchange: Exchange,
  handlers: StreamHandlers,
): Promise<void> {
  const { abort, release } = linkedAbort(exchange.signals);
  const stalled = new Error(`nothing heard for ${exchange.timeoutMs / 1000} s`);
  const silence = watchSilence(clock, exchange.timeoutMs, () => abort.abort(stalled));
  try {
    const response = await transport.send({ ...exchange, signal: abort.signal });
    await throwIfRefused(response, clock);
    handlers.onOpen();
    const linesIn = lineSplitter();
    for await (const chunk of chunksOf(response, transport.server)) {
      silence.heard();
      for (const line of linesIn(chunk)) {
        handlers.onValue(parseLine(line));
      }
    }
  } finally {
    silence.cancel();
    release();
  }
}

async function* chunksOf(response: HttpResponse, server: string): AsyncGenerator<Buffer> {
  try {
    yield* response.body;
  } catch (error) {
    throw new ConnectionError(server, error);
  }
}

/** The parser's own message quotes the line, which may hold a secret. */
function parseLine(line: string): unknown {
  try {
    return JSON.parse(withoutManagedFields(line));
  } catch {
    throw new Error("the watch sent a line that is not JSON");
  }
}

/** Aborts when any of the signals does. On Node 20, `AbortSignal.any` leaks into a long-lived signal. */
export function linkedAbort(signals: Exchange["signals"]): { abort: AbortController; release: () => void } {
  const abort = new AbortController();
  const links = signals
    .filter((signal) => signal !== undefined)
    .map((signal) => {
      // Every request in flight listens, so more than ten listeners is no sign of a leak.
      setMaxListeners(0, signal);
      return onAbort(signal, () => abort.abort(signal.reason));
    });
  const release = (): void => {
    for (const unlink of links) {
      unlink();
    }
  };
  return { abort, release };
}

/** Checks on a timer, where resetting one would cost a timer for every chunk of a busy watch. */
function watchSilence(
  clock: Clock,
  limitMs: number,
  onSilent: () => void,
): { heard(): void; cancel(): void } {
  let heardMs = clock.monotonicMs();
  let cancel: CancelTimer;
  const check = (): void => {
    const leftMs = heardMs + limitMs - clock.monotonicMs();
    if (leftMs > 0) {
      cancel = clock.after(leftMs, check);
    } else {
      onSilent();
    }
  };
  cancel = clock.after(limitMs, check);
  return {
    heard() {
      heardMs = clock.monotonicMs();
    },
    cancel: () => cancel(),
  };
}

/** Chunks end anywhere, also inside a character. */
function lineSplitter(): (chunk: Buffer) => string[] {
  const decoder = new StringDecoder("utf8");
  let unfinished = "";
  return (chunk) => {
    const lines = decoder.write(chunk).split("\n");
    lines[0] = unfinished + lines[0];
    unfinished = lines.pop() ?? "";
    return lines.filter((line) => line.trim() !== "");
  };
}

async function throwIfRefused(response: HttpResponse, clock: Clock): Promise<void> {
  if (response.statusCode < 300) {
    return;
  }
  const status = parseStatus(await response.body.text().catch(() => ""));
  const retryAfter = response.headers["retry-after"] ?? status.details?.retryAfterSeconds;
  throw new ApiError(response.statusCode, status, retryAfterMs(String(retryAfter), clock));
}

/** A proxy or a load balancer answers with plain text or a page. */
function parseStatus(body: string): Status {
  try {
    const status = JSON.parse(body) as Status;
    return typeof status.message === "string" ? status : {};
  } catch {
    return { message: body.trim().slice(0, 200) };
  }
}

function retryAfterMs(header: string, clock: Clock): number | undefined {
  const delayMs = /^\d+$/.test(header) ? Number(header) * 1000 : Date.parse(header) - clock.now().getTime();
  return Number.isNaN(delayMs) ? undefined : Math.max(0, delayMs);
}
