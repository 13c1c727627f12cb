import { NODE_HEALTH_POLICIES } from "../../api/node-health-policy.ts";
import type { JobModule } from "../job-module.ts";
import { kindRights } from "../rights.ts";

export const job: JobModule = {
  rights: () => kindRights(NODE_HEALTH_POLICIES),
  start: () => ({ lead: () => Promise.resolve() }),
};
