import type { Kind } from "./kind.ts";
import { NODE_HEALTH_POLICIES } from "./node-health-policy.ts";
import { SPOT_PLACEMENTS } from "./spot-placement.ts";
import { WARMUPS } from "./warmup.ts";

export const KINDS: readonly Kind[] = [WARMUPS, SPOT_PLACEMENTS, NODE_HEALTH_POLICIES];
