import type { Operator } from "../operator.ts";

interface Sample {
  heapMiB: number;
  residentMiB: number;
}

const MIB = 2 ** 20;
const PARTS = 5;

/** Samples one process's memory every two seconds. */
export class MemoryLog {
  readonly #samples: Sample[] = [];
  #timer: NodeJS.Timeout | undefined;

  start(operator: Operator): void {
    // A frozen process gives no sample.
    this.#timer = setInterval(() => void this.#sample(operator).catch(() => undefined), 2000);
  }

  stop(): void {
    clearInterval(this.#timer);
  }

  /** For each fifth of the run: the least heap, which is what a collection leaves, and the median resident size. */
  byFifth(): Sample[] {
    const size = Math.floor(this.#samples.length / PARTS);
    return Array.from({ length: PARTS }, (_, index) => {
      const part = this.#samples.slice(index * size, (index + 1) * size);
      const resident = part.map((sample) => sample.residentMiB).sort((a, b) => a - b);
      return {
        heapMiB: Math.min(...part.map((sample) => sample.heapMiB)),
        residentMiB: resident[size >> 1]!,
      };
    });
  }

  async #sample(operator: Operator): Promise<void> {
    const text = await (await operator.get("/metrics")).text();
    const read = (name: string) =>
      Math.round((10 * Number(new RegExp(`^${name} (\\S+)`, "m").exec(text)?.[1])) / MIB) / 10;
    this.#samples.push({
      heapMiB: read("nodejs_heap_size_used_bytes"),
      residentMiB: read("process_resident_memory_bytes"),
    });
  }
}
