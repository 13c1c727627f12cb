// Compiles src/ into dist/. Types are checked by "npm run typecheck", so the build only emits.
import { spawn } from "node:child_process";
import { once } from "node:events";
import { chmodSync, rmSync } from "node:fs";
import { resolve } from "node:path";
import { build } from "vite";
import { bundleValidate } from "./bundle-validate.js";

async function compileProgram() {
  // With verbatimModuleSyntax a file's output needs no other file, so the libraries' types need not be read.
  const args = ["node_modules/typescript/bin/tsc", "--noCheck", "--noResolve"];
  const [code] = await once(spawn(process.execPath, args, { stdio: "inherit" }), "exit");
  if (code !== 0) {
    process.exit(1);
  }
  chmodSync("dist/main.js", 0o755);
}

function bundlePage() {
  return build({
    root: "src/dashboard/page",
    base: "./",
    configFile: false,
    logLevel: "warn",
    build: {
      outDir: resolve("dist/dashboard/page"),
      emptyOutDir: false,
      assetsDir: "",
      // The page's content security policy allows no data: URL.
      assetsInlineLimit: 0,
      modulePreload: false,
      target: ["chrome123", "firefox128", "safari17.5"],
      license: { fileName: "licenses.txt" },
    },
  });
}

rmSync("dist", { recursive: true, force: true });
await Promise.all([compileProgram().then(bundleValidate), bundlePage()]);
