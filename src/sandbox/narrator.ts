import { printable } from "../base/text.ts";

export interface Narrator {
  /** Opens a part of the story. */
  heading(text: string): void;
  /** What is happening now, with the time since the start. */
  step(text: string): void;
  /** Labelled values, aligned. */
  table(rows: readonly (readonly [string, string])[]): void;
  line(text?: string): void;
}

interface Output {
  write(text: string): unknown;
  isTTY?: boolean;
}

export function createNarrator(output: Output): Narrator {
  const startMs = performance.now();
  const styled = (code: number, text: string): string =>
    output.isTTY && !process.env.NO_COLOR ? `\u001b[${code}m${text}\u001b[0m` : text;
  return {
    heading: (text) => output.write(`\n${styled(1, printable(text))}\n`),
    step(text) {
      const elapsed = `${Math.round((performance.now() - startMs) / 1000)} s`.padStart(7);
      output.write(`${styled(2, elapsed)}  ${printable(text)}\n`);
    },
    table(rows) {
      const width = Math.max(...rows.map(([label]) => label.length));
      for (const [label, value] of rows) {
        output.write(`  ${printable(label).padEnd(width)}  ${printable(value)}\n`);
      }
    },
    line: (text = "") => output.write(text === "" ? "\n" : `  ${printable(text)}\n`),
  };
}

/** "0.21 s", "16.4 s". */
export function seconds(durationMs: number): string {
  return `${(durationMs / 1000).toFixed(durationMs < 1000 ? 2 : 1)} s`;
}

/** Quotes a path, where it needs it, for a line that the user will paste into a shell. */
export function shellWord(text: string): string {
  return /^[\w./:@=+-]+$/.test(text) ? text : `'${text.replaceAll("'", "'\\''")}'`;
}
