import { choice, type Flags } from "../flag.ts";

export const HEALTH_FLAGS = {
  nodeLifecycle: {
    ...choice("mode", ["alongside", "standalone"]),
    fallback: "alongside",
    help: "alongside the stock node controllers, or standalone in their place",
  },
} satisfies Flags;
