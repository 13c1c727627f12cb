// Rewrites every file that is made from the source. A test fails when one of them is stale.
import { generatedFiles, writeFiles } from "./generated-files.ts";

writeFiles(await generatedFiles());
