import type { JsonSchema } from "../../src/api/json-schema.ts";
import type { Kind } from "../../src/api/kind.ts";
import { KINDS } from "../../src/api/kinds.ts";
import { manifestSchema } from "../../src/cli/validate/manifest-schema.ts";
import { type Files, NOTICE } from "../generated-files.ts";

const HEAD = { $schema: "http://json-schema.org/draft-07/schema#", $comment: NOTICE };

/** One schema a kind, named as kubeconform looks for them, and one for files that mix kinds. */
export function generate(): Files {
  const anyKind = KINDS.map((kind) => ({
    if: { properties: { kind: { const: kind.kind } }, required: ["kind"] },
    // oxlint-disable-next-line unicorn/no-thenable -- JSON Schema's own keyword
    then: schemaOf(kind),
  }));
  const schemas: [string, object][] = [
    ...KINDS.map((kind): [string, object] => [fileNameOf(kind), schemaOf(kind)]),
    ["breakwater", { title: "Any Breakwater object", allOf: anyKind }],
  ];
  return Object.fromEntries(
    schemas.map(([name, schema]) => [
      `schemas/${name}.json`,
      `${JSON.stringify({ ...HEAD, ...schema }, undefined, 2)}\n`,
    ]),
  );
}

function fileNameOf({ kind, apiVersion }: Kind): string {
  return `${kind.toLowerCase()}_${apiVersion.split("/")[1]}`;
}

function schemaOf(kind: Kind): object {
  const needsSpec = !kind.spec.safeParse({}).success;
  const required = ["apiVersion", "kind", "metadata", ...(needsSpec ? ["spec"] : [])];
  return { title: kind.kind, ...forEditors(manifestSchema(kind)), required };
}

/** Closes each mapping, so that an editor marks a misspelt field, and drops the keywords that only we know. */
function forEditors(schema: JsonSchema): JsonSchema {
  const { appliesTo, description, properties, items, additionalProperties } = schema;
  const fields = Object.entries(properties ?? {}).map(([name, field]) => [name, forEditors(field)]);
  return {
    ...Object.fromEntries(
      Object.entries(schema).filter(([key]) => !key.startsWith("x-") && key !== "appliesTo"),
    ),
    description: appliesTo === undefined ? description : `${description} Only for ${appliesTo}.`,
    properties: properties && Object.fromEntries(fields),
    items: items && forEditors(items),
    additionalProperties: properties === undefined ? additionalProperties : false,
  };
}
