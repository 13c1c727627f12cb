import { mkdirSync, readdirSync, writeFileSync } from "node:fs";
import { dirname } from "node:path";

/** Contents by path from the repository's root. */
export type Files = Record<string, string>;

export const NOTICE = 'Made by "npm run generate". Edit the source instead.';

/** Each file in generators/ exports a `generate` function. */
export async function generatedFiles(): Promise<Files> {
  const folder = new URL("generators/", import.meta.url);
  const files: Files = {};
  for (const name of readdirSync(folder).sort()) {
    const generator: { generate(): Files | Promise<Files> } = await import(new URL(name, folder).href);
    Object.assign(files, await generator.generate());
  }
  return files;
}

export function writeFiles(files: Files): void {
  for (const [path, content] of Object.entries(files)) {
    mkdirSync(dirname(path), { recursive: true });
    writeFileSync(path, content);
  }
}
