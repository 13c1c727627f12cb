// Reads a process from /proc, so the benchmarks that use this need Linux.
import { execFileSync } from "node:child_process";
import { readFileSync } from "node:fs";
import { setTimeout } from "node:timers/promises";

const TICKS_A_SECOND = 100;

/** Resident memory in megabytes (10^6 bytes): now, and the most that it has ever been. */
export function memoryOf(pid: number | undefined): { nowMb: number; peakMb: number } {
  const status = readFileSync(`/proc/${pid}/status`, "utf8");
  const read = (field: string) => (Number(new RegExp(`${field}:\\s+(\\d+)`).exec(status)?.[1]) * 1024) / 1e6;
  return { nowMb: read("VmRSS"), peakMb: read("VmHWM") };
}

export function cpuSecondsOf(pid: number | undefined): number {
  const fields = readFileSync(`/proc/${pid}/stat`, "utf8").split(") ")[1]!.split(" ");
  return (Number(fields[11]) + Number(fields[12])) / TICKS_A_SECOND;
}

/** The cores that a process uses while the work runs. */
export async function coresDuring(pid: number | undefined, work: () => Promise<unknown>): Promise<number> {
  const [cpu, startMs] = [cpuSecondsOf(pid), performance.now()];
  await work();
  return ((cpuSecondsOf(pid) - cpu) * 1000) / (performance.now() - startMs);
}

/** The values of the operator's metrics, by name and labels. Reading resets those of the event loop. */
export async function scrape(url: string): Promise<Map<string, number>> {
  const lines = (await (await fetch(`${url}/metrics`)).text()).split("\n");
  return new Map(
    lines.map((line) => [line.slice(0, line.lastIndexOf(" ")), Number(line.slice(line.lastIndexOf(" ")))]),
  );
}

/** Calls back at a steady rate, with the call's number, until the signal aborts. */
export async function atRate(
  perSecond: number,
  signal: AbortSignal,
  act: (count: number) => void,
): Promise<void> {
  const startMs = performance.now();
  let count = 0;
  while (!signal.aborted) {
    await setTimeout(1);
    while (count < ((performance.now() - startMs) * perSecond) / 1000) {
      act(count++);
    }
  }
}

/** The process of a control-plane program, found by the cluster's own folder among its arguments. */
export function pidOf(program: string, directory: string): number {
  const found = execFileSync("pgrep", ["-f", `^[^ ]*/${program} .*${directory}/`], { encoding: "utf8" });
  return Number(found.split("\n")[0]);
}
