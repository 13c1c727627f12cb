import { stringify } from "yaml";
import { NOTICE } from "../generated-files.ts";

/** Kubernetes and Helm read YAML 1.1. */
export const YAML_OPTIONS = { version: "1.1", aliasDuplicateObjects: false, lineWidth: 0 } as const;

export function yamlFile(...documents: unknown[]): string {
  return `# ${NOTICE}\n${documents.map((document) => stringify(document, YAML_OPTIONS)).join("---\n")}`;
}
