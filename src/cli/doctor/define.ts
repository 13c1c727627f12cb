import type { Command } from "commander";
import { CLUSTER_FLAGS } from "../../operator/options.ts";
import { addFlags, type Format, outputOption } from "../flags.ts";

const AFTER_HELP = `
It changes nothing: the one pod that it sends is a dry run.

Examples:
  breakwater doctor
  breakwater doctor --context prod --strict -o json`;

export function defineDoctorCommand(program: Command): void {
  const command = program
    .command("doctor")
    .description("check a cluster, and say how to mend what is wrong")
    .option("--strict", "exit with 1 on a warning, or a check that could not be made, too")
    .addOption(outputOption())
    .addHelpText("after", AFTER_HELP);
  const cluster = addFlags(command, CLUSTER_FLAGS);
  command.action(async ({ strict = false, output }: { strict?: boolean; output: Format }) => {
    const options = { ...cluster(), strict, output };
    const { doctor } = await import("./command.ts");
    process.exitCode = await doctor(options);
  });
}
