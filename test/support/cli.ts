import { execFile } from "node:child_process";
import { MAIN } from "./operator.ts";

export interface Ran {
  code: number;
  stdout: string;
  stderr: string;
}

/** Runs the built command line to its end. It finds no cluster unless it is given one. */
export function breakwater(
  args: readonly string[],
  options: { stdin?: string | Buffer; node?: string[] } = {},
): Promise<Ran> {
  const env = { KUBECONFIG: "/nonexistent/kubeconfig" };
  return new Promise((resolve) => {
    const words = [...(options.node ?? []), MAIN, ...args];
    const child = execFile(process.execPath, words, { env, timeout: 60_000 }, (error, stdout, stderr) => {
      resolve({ code: error === null ? 0 : Number(error.code ?? -1), stdout, stderr });
    });
    // It may end without reading its input.
    child.stdin?.on("error", () => undefined).end(options.stdin);
  });
}
