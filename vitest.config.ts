import { defineConfig } from "vitest/config";

export default defineConfig({
  test: {
    projects: [
      {
        test: {
          name: "unit",
          include: ["src/**/*.test.ts", "test/unit/**/*.test.ts"],
          setupFiles: ["test/support/seed.ts"],
          testTimeout: 30_000,
          expect: { poll: { timeout: 10_000, interval: 10 } },
          sequence: { groupOrder: 0 },
          maxWorkers: 2,
        },
      },
      {
        test: {
          name: "e2e",
          include: ["test/e2e/**/*.test.ts"],
          globalSetup: ["test/support/binaries.ts"],
          testTimeout: 120_000,
          hookTimeout: 120_000,
          expect: { poll: { timeout: 30_000, interval: 100 } },
          sequence: { groupOrder: 1 },
          // Each file has a control plane of its own and spends most of its time waiting on it.
          maxWorkers: 3,
          maxConcurrency: 8,
        },
      },
    ],
  },
});
