import { readdir, readFile } from "node:fs/promises";
import { extname } from "node:path";
import { codeOf, UserError } from "../base/errors.ts";

export interface PageFile {
  type: string;
  text: string;
}

/** The same folder, whether this module runs from src/ or from dist/. */
const BUILT_PAGE = new URL("../../dist/dashboard/page/", import.meta.url);

const TYPES: Readonly<Record<string, string>> = {
  ".html": "text/html",
  ".js": "text/javascript",
  ".css": "text/css",
  ".svg": "image/svg+xml",
};

/** The built page by URL path. It is read once, so no request ever names a file on disk. */
export async function readPageFiles(): Promise<Map<string, PageFile>> {
  const names = await readdir(BUILT_PAGE).catch((error: unknown) => {
    throw codeOf(error) === "ENOENT" ? new UserError('the page is not built. Run "npm run build".') : error;
  });
  const files = new Map<string, PageFile>();
  for (const name of names) {
    const type = `${TYPES[extname(name)] ?? "text/plain"}; charset=utf-8`;
    const text = await readFile(new URL(name, BUILT_PAGE), "utf8");
    files.set(name === "index.html" ? "/" : `/${name}`, { type, text });
  }
  return files;
}
