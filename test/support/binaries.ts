import { findBinaries } from "../../src/sandbox/binaries/find.ts";

/** Installs the control plane once, before the test files start theirs side by side. */
export async function setup(): Promise<void> {
  await findBinaries({ progress: (message) => console.log(message) });
}
