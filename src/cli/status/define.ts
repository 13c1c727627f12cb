import type { Command } from "commander";
import { CLUSTER_FLAGS } from "../../operator/options.ts";
import { addFlags, type Format, outputOption } from "../flags.ts";

const AFTER_HELP = `
Examples:
  breakwater status --watch
  breakwater status --context prod -o json | jq .trouble`;

export function defineStatusCommand(program: Command): void {
  const command = program
    .command("status")
    .description("show all three jobs on one screen, trouble first")
    .option("-w, --watch", "keep it up to date until Ctrl-C")
    .addOption(outputOption())
    .addHelpText("after", AFTER_HELP);
  const cluster = addFlags(command, CLUSTER_FLAGS);
  command.action(async ({ watch = false, output }: { watch?: boolean; output: Format }) => {
    const options = { ...cluster(), watch, output };
    const { status } = await import("./command.ts");
    await status(options);
  });
}
