import type { Command } from "commander";
import { UsageError } from "../base/errors.ts";
import { shutdownSignal } from "../base/shutdown.ts";
import { quote } from "../base/text.ts";
import { wholeNumber } from "../operator/flag.ts";
import type { SandboxOptions } from "./command.ts";

const AFTER_HELP = `
Flags after "--" go to the operator.

Examples:
  breakwater sandbox --no-demo --boot-seconds 2
  breakwater sandbox --no-demo -- --log-level debug --controllers warmup`;

const SHUTDOWN_PATIENCE_MS = 15_000;

type Given = Omit<SandboxOptions, "operatorFlags">;

export function defineSandboxCommand(program: Command): void {
  const command = program
    .command("sandbox")
    .description("start a local cluster with the operator, and show what it does")
    .usage("[options] [-- operator flags]")
    .argument("[operatorFlags...]")
    .option("--no-demo", "start with an empty cluster")
    .option("--exit", "stop after the demo instead of staying up")
    .option("--no-provisioner", "leave out the stand-in for Karpenter, and so the demo")
    .option("--no-operator", "leave out the operator, and so the demo")
    .option("--ignore-preferences", "provision as Karpenter does under PREFERENCE_POLICY=Ignore")
    .option(
      "--controller-manager-flag <flag>",
      "a flag for kube-controller-manager; repeat it for more",
      collect,
    )
    .addHelpText("after", AFTER_HELP);
  addNumber(command, "--boot-seconds <seconds>", "how long a new node takes to appear", [0, 600], 15);
  addNumber(
    command,
    "--image-pull-seconds <seconds>",
    "how long a node takes to pull an image (default: 0.1)",
    [0, 600],
  );
  addNumber(command, "--lease-seconds <seconds>", "the duration of each kubelet's Lease", [1, 600], 40);
  addNumber(command, "--port <port>", "the API server's port (default: a free one)", [1, 65_535]);
  command.action((operatorFlags: string[], given: Given) => run({ ...given, operatorFlags }));
}

function collect(flag: string, earlier: string[] = []): string[] {
  return [...earlier, flag];
}

function addNumber(
  command: Command,
  usage: string,
  help: string,
  range: [number, number],
  fallback?: number,
): void {
  const syntax = wholeNumber("number", ...range);
  const parse = (text: string): number => {
    const value = syntax.parse(text);
    if (value === undefined) {
      throw new UsageError(`${usage.split(" ")[0]} must be ${syntax.allowed}, not ${quote(text)}.`);
    }
    return value;
  };
  command.option(usage, help, parse, fallback);
}

async function run(options: SandboxOptions): Promise<void> {
  const [first] = options.operatorFlags;
  if (first !== undefined && !first.startsWith("-")) {
    throw new UsageError(
      `sandbox takes no argument, but was given ${quote(first)}. Flags for the operator follow "--".`,
    );
  }
  const signal = shutdownSignal(SHUTDOWN_PATIENCE_MS);
  const { runSandbox } = await import("./command.ts");
  await runSandbox(options, signal);
}
