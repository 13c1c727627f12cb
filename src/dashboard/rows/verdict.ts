import { findCondition } from "../../api/conditions.ts";
import type { Condition, KubeObject } from "../../api/core.ts";
import { type Checked, summarize } from "../../api/validation.ts";
import type { Tone, Verdict } from "../protocol.ts";

interface Judged extends KubeObject {
  status?: { observedGeneration?: number; conditions?: readonly Condition[] };
}

export function verdictOf(tone: Tone, { reason = "", message = "" }: Partial<Condition> = {}): Verdict {
  return { tone, reason, message };
}

/** The verdict on an object that is not at work. Undefined for one that is, which its own kind then judges. */
export function whyNotAtWork({ metadata, status }: Judged, checked: Checked<unknown>): Verdict | undefined {
  const ready = findCondition(status, "Ready");
  if (ready === undefined || status?.observedGeneration !== metadata.generation) {
    return checked.valid
      ? { tone: "busy", reason: "Waiting", message: "The operator has not seen this spec yet." }
      : { tone: "bad", reason: "ValidationFailed", message: summarize(checked.problems) };
  }
  if (ready.status !== "True") {
    return verdictOf("bad", ready);
  }
  return ready.reason === "Active" ? undefined : verdictOf("quiet", ready);
}
