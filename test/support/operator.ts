import { type ChildProcess, spawn } from "node:child_process";
import { once } from "node:events";
import { createInterface } from "node:readline";
import { fileURLToPath } from "node:url";
import { afterAll, onTestFailed, vi } from "vitest";
import { freePort } from "../../src/sandbox/ports.ts";

export { freePort };

export const MAIN = fileURLToPath(new URL("../../dist/main.js", import.meta.url));

export interface LogLine {
  level: string;
  msg: string;
  time: string;
  [field: string]: unknown;
}

export interface OperatorOptions {
  /** Flags by name, without the dashes. They win over the defaults, and undefined drops one. */
  flags?: Record<string, string | number | undefined>;
  /** Whether to pass `--install`. */
  install?: boolean;
}

const running = new Set<Operator>();

afterAll(() => Promise.all([...running].map((operator) => operator.kill())));

/** The built operator in a process of its own, so that tests can stop, kill and freeze it. */
export class Operator {
  readonly logs: LogLine[] = [];
  readonly process: ChildProcess;
  readonly httpPort: number;
  readonly webhookPort: number;
  readonly #exited: Promise<unknown>;
  stderr = "";

  constructor(args: string[], ports: { httpPort: number; webhookPort: number }) {
    this.httpPort = ports.httpPort;
    this.webhookPort = ports.webhookPort;
    this.process = spawn(process.execPath, [MAIN, "run", ...args], { stdio: ["ignore", "pipe", "pipe"] });
    this.#exited = once(this.process, "close").then(() => running.delete(this));
    createInterface(this.process.stdout!).on("line", (line) => this.logs.push(JSON.parse(line)));
    this.process.stderr!.on("data", (chunk) => {
      this.stderr += chunk;
    });
    running.add(this);
  }

  get(path: string): Promise<Response> {
    return fetch(`http://127.0.0.1:${this.httpPort}${path}`, { signal: AbortSignal.timeout(5000) });
  }

  /** The sum of the series that have these labels, or undefined if there is none. */
  async metric(name: string, labels: Record<string, string> = {}): Promise<number | undefined> {
    const lines = (await (await this.get("/metrics")).text()).split("\n");
    const values = lines
      .filter((line) => line.startsWith(`${name}{`) || line.startsWith(`${name} `))
      .filter((line) => Object.entries(labels).every(([key, value]) => line.includes(`${key}="${value}"`)))
      .map((line) => Number(line.split(" ").at(-1)));
    return values.length === 0 ? undefined : values.reduce((a, b) => a + b);
  }

  async isLeader(): Promise<boolean> {
    return (await this.metric("breakwater_leader")) === 1;
  }

  /** A clean stop. Resolves with the exit code. */
  async stop(): Promise<number | null> {
    this.process.kill("SIGTERM");
    await this.#exited;
    return this.process.exitCode;
  }

  async kill(): Promise<void> {
    this.process.kill("SIGKILL");
    await this.#exited;
  }

  freeze(): void {
    this.process.kill("SIGSTOP");
  }

  thaw(): void {
    this.process.kill("SIGCONT");
  }
}

/** Starts a replica and waits until it is ready. Whatever still runs at the end of the file is killed. */
export async function startOperator(
  cluster: { kubeconfig: string },
  options: OperatorOptions = {},
): Promise<Operator> {
  const httpPort = await freePort();
  const webhookPort = Number(options.flags?.["webhook-port"] ?? (await freePort()));
  const flags = {
    kubeconfig: cluster.kubeconfig,
    "bind-address": "127.0.0.1",
    "http-port": httpPort,
    "webhook-port": webhookPort,
    "webhook-url": `https://127.0.0.1:${webhookPort}`,
    ...options.flags,
  };
  const args = Object.entries(flags).flatMap(([name, value]) =>
    value === undefined ? [] : `--${name}=${value}`,
  );
  const operator = new Operator(options.install === false ? args : ["--install", ...args], {
    httpPort,
    webhookPort,
  });
  const isReady = async () => {
    if (operator.process.exitCode !== null) {
      throw new Error(`the operator exited with ${operator.process.exitCode}: ${operator.stderr}`);
    }
    const response = await operator.get("/readyz").catch(() => undefined);
    await response?.text();
    return response?.ok;
  };
  await vi.waitUntil(isReady, { timeout: 60_000, interval: 100 });
  return operator;
}

/** Pass it to `beforeEach`: a test that fails then shows what the running operators last logged. */
export function showLogsOnFailure(): void {
  onTestFailed(() => {
    for (const operator of running) {
      console.error(
        operator.logs
          .slice(-30)
          .map((line) => JSON.stringify(line))
          .join("\n"),
        operator.stderr,
      );
    }
  });
}
