import { stringify } from "yaml";
import { crdOf } from "../../src/api/crd.ts";
import { KINDS } from "../../src/api/kinds.ts";
import { type Files, NOTICE } from "../generated-files.ts";

export function generate(): Files {
  const options = { version: "1.1", aliasDuplicateObjects: false, lineWidth: 0 } as const;
  return Object.fromEntries(
    KINDS.map((kind) => [
      `charts/breakwater/files/crds/${kind.plural}.yaml`,
      `# ${NOTICE}\n${stringify(crdOf(kind), options)}`,
    ]),
  );
}
