// How long the commands take that people run by hand, or on every save.
import { execFileSync } from "node:child_process";
import { publish } from "./support/publish.ts";

const RUNS = 21;
const TARGET_MS = 300;

const VALIDATE = ["dist/main.js", "validate", "examples/warmup-trigger.yaml"];
const { NODE_EXTRA_CA_CERTS: extraCertificates, ...plain } = process.env;

const COMMANDS = {
  "`node -e 0`": { args: ["-e", "0"], env: plain },
  "`breakwater --help`": { args: ["dist/main.js", "--help"], env: plain },
  "`breakwater validate`": { args: VALIDATE, env: plain },
  ...(extraCertificates && { "The same with `NODE_EXTRA_CA_CERTS`": { args: VALIDATE, env: process.env } }),
};

function timeMs({ args, env }: { args: string[]; env: NodeJS.ProcessEnv }): number {
  const startMs = performance.now();
  execFileSync(process.execPath, args, { env });
  return Math.round(performance.now() - startMs);
}

// In turns, so that a busy moment slows all of them alike.
const rounds = Array.from({ length: RUNS }, () => Object.values(COMMANDS).map(timeMs));
const figures = Object.keys(COMMANDS).map((name, index) => {
  const times = rounds.map((round) => round[index] ?? 0).sort((a, b) => a - b);
  return { name, fastest: times[0], median: times[(RUNS - 1) / 2] ?? 0, slowest: times.at(-1) };
});
const [bare, ...ours] = figures;

publish("startup", {
  title: "Start-up of the command line",
  method: `Wall time from start to exit, ${RUNS} runs each. \`validate\` reads one scheduled warmup with a time zone. The baseline is Node with nothing to do. Node reads the certificates that \`NODE_EXTRA_CA_CERTS\` names before it runs anything, so that variable is unset but in a row of its own. A build of Node that is slow to start, as conda-forge's is, costs about as much as that variable.`,
  headlines: ours.slice(0, 2).map(({ name, median }) => ({
    measure: `${name}, median`,
    measured: `${median} ms`,
    baseline: `${bare?.median} ms`,
    target: `under ${TARGET_MS} ms`,
    met: median < TARGET_MS,
  })),
  table: {
    header: ["Command", "Fastest (ms)", "Median (ms)", "Slowest (ms)"],
    rows: figures.map(({ name, fastest, median, slowest }) => [
      name,
      ...[fastest, median, slowest].map(String),
    ]),
  },
});
