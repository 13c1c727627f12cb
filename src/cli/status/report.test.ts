import { expect, test } from "vitest";
import { screenOf } from "../terminal.ts";
import { fitted } from "./command.ts";
import { renderReport } from "./render.ts";
import { buildReport, type View } from "./report.ts";

const NOW = new Date("2030-01-01T12:00:00Z");
const ACTIVE = { type: "Ready", status: "True", reason: "Active" };

function object(name: string, conditions: object[], status: object = {}, generation = 1) {
  return {
    metadata: { name, generation },
    spec: {},
    status: { observedGeneration: 1, conditions, ...status },
  } as never;
}

function report(view: Partial<View>) {
  const leader: View["leader"] = { state: "live", identity: "me", controllers: ["warmup", "spot", "health"] };
  return buildReport({
    server: "https://api",
    namespace: "ns",
    leader,
    warmups: [],
    placements: [],
    policies: [],
    ...view,
  });
}

const not = (type: string, reason: string) => ({ type, status: "False", reason, message: "why" });
const suspect = {
  name: "n1",
  stage: "Suspect",
  silentSince: "2030-01-01T11:59:32Z",
  nextStage: "Unreachable",
  nextDeadline: "2030-01-01T12:00:12Z",
  holdsWanted: 3,
  holdsReady: 1,
  message: "Tainted.",
};

test.for<[Partial<View>, string[]]>([
  [
    { warmups: [object("a", [ACTIVE, not("Warm", "Warming")]), object("b", [ACTIVE, not("Warm", "Idle")])] },
    [],
  ],
  [{ warmups: [object("a", [not("Ready", "Conflicted"), not("Warm", "Inactive")])] }, ["error Conflicted"]],
  [{ warmups: [object("a", [ACTIVE, not("Warm", "CannotLaunch")])] }, ["error CannotLaunch"]],
  [
    { warmups: [object("a", [ACTIVE], { prepull: { failures: [{ image: "x" }] } })] },
    ["warning PrepullFailed"],
  ],
  [{ warmups: [object("a", [not("Ready", "Conflicted")], {}, 2)] }, ["warning NotSeen"]],
  [{ placements: [object("a", [ACTIVE, not("Balanced", "FloorShort")])] }, ["warning FloorShort"]],
  [{ policies: [object("a", [ACTIVE, not("Guard", "Clear")])] }, []],
  [
    { policies: [object("a", [ACTIVE, { type: "Guard", status: "True", reason: "NoNodeLeft" }])] },
    ["error NoNodeLeft"],
  ],
  [
    { policies: [object("a", [ACTIVE], { nodes: { troubled: 25 }, troubledNodes: [suspect] })] },
    ["warning NodeSuspect", "warning MoreNodes"],
  ],
  [{ leader: { state: "none" } }, ["error NoLeader"]],
  [{ interruption: "no answer" }, ["error Disconnected"]],
  [
    { warmups: [object("a", [])], placements: [object("b", [not("Ready", "TargetNotFound")])] },
    ["error TargetNotFound", "warning NotSeen"],
  ],
])("trouble %#", ([view, expected]) => {
  expect(report(view).trouble.map(({ severity, reason }) => `${severity} ${reason}`)).toEqual(expected);
});

test("the old status of a job that is off is not shown as present", () => {
  const leader: View["leader"] = { state: "live", identity: "me", controllers: ["spot"] };
  const { warmups } = report({ leader, warmups: [object("a", [ACTIVE], { holds: { summary: "1/1" } })] });
  expect(warmups).toMatchObject([{ state: "JobOff", accepted: false, holds: undefined }]);
});

test("the screen has trouble first, counts down, and keeps the cluster's text harmless", () => {
  const window = { start: "2030-01-01T14:05:00Z" };
  const view = {
    warmups: [
      object("a", [ACTIVE], { window }),
      object("z", [{ ...not("Ready", "RefNotFound"), message: "\u001b[2J" }]),
    ],
    policies: [object("p", [ACTIVE], { troubledNodes: [suspect] })],
  };
  const text = renderReport(report(view), NOW, screenOf({})).join("\n");
  expect(text).toMatch(
    /Trouble\n {2}error +warmup z: RefNotFound\n +\\u001b\[2J\n[^]*Node warmup\n.*\n {2}z .*\n {2}a .*opens in 2h5m/,
  );
  expect(text).toMatch(/n1 +p +Suspect +28s +Unreachable in 12s +1\/3/);
});

test("a watch cuts what does not fit the terminal from the end", () => {
  expect(fitted(["a", "b"], 3, 80)).toEqual(["a", "b"]);
  expect(fitted(["x".repeat(100), "b", "c", "d"], 5, 80)).toEqual([
    "x".repeat(100),
    "b",
    "... and 2 more lines",
  ]);
});
