import { SPOT_PLACEMENTS } from "../../api/spot-placement.ts";
import type { JobModule } from "../job-module.ts";
import { kindRights } from "../rights.ts";

export const job: JobModule = {
  rights: () => kindRights(SPOT_PLACEMENTS),
  start: () => ({ lead: () => Promise.resolve() }),
};
