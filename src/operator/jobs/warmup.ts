import { WARMUPS } from "../../api/warmup.ts";
import type { JobModule } from "../job-module.ts";
import { kindRights } from "../rights.ts";

export const job: JobModule = {
  rights: () => kindRights(WARMUPS),
  start: () => ({ lead: () => Promise.resolve() }),
};
