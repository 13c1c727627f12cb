import { build } from "vite";

/** Replaces the compiled `validate` with one file. Loading zod and yaml, file by file, is most of its start-up. */
export function bundleValidate() {
  return build({
    configFile: false,
    logLevel: "warn",
    publicDir: false,
    ssr: { noExternal: true },
    build: {
      ssr: "src/cli/validate/command.ts",
      outDir: "dist/cli/validate",
      emptyOutDir: false,
      target: "node20",
      license: { fileName: "licenses.txt" },
    },
  });
}
