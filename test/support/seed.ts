import fc from "fast-check";

// One fixed seed, so that a failure repeats. Set SEED to explore other cases.
fc.configureGlobal({ seed: Number(process.env.SEED ?? 20_260_101) });
