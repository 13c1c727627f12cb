import { allowedValues, type JsonSchema, jsonSchemaOf, statedDefault } from "../../src/api/json-schema.ts";
import type { Kind } from "../../src/api/kind.ts";
import { KINDS } from "../../src/api/kinds.ts";
import { type Files, NOTICE } from "../generated-files.ts";
import { markdownTable } from "../markdown.ts";

interface Field {
  path: string;
  schema: JsonSchema;
  required: boolean;
}

export function generate(): Files {
  return Object.fromEntries(KINDS.map((kind) => [`docs/reference/${kind.kind}.md`, page(kind)]));
}

function page(kind: Kind): string {
  const spec = fieldsOf(jsonSchemaOf(kind.spec), "").map(({ path, schema, required }) => {
    const scope = schema.appliesTo ? ` Only for \`${schema.appliesTo}\`.` : "";
    const fallback = required ? "required" : (statedDefault(schema) ?? "");
    return [
      `\`${path}\``,
      allowedValues(schema) ?? typeOf(schema),
      fallback,
      `${schema.description}${scope}`,
    ];
  });
  const status = fieldsOf(jsonSchemaOf(kind.status), "").map(({ path, schema }) => {
    return [`\`${path}\``, typeOf(schema), schema.description ?? ""];
  });
  const scope = kind.scope === "Cluster" ? "cluster-scoped" : "namespaced";
  return [
    `<!-- ${NOTICE} -->\n# ${kind.kind}`,
    kind.description,
    `\`${kind.apiVersion}\`, ${scope}. Short names: ${kind.shortNames.map((name) => `\`${name}\``).join(", ")}.`,
    "## spec",
    markdownTable(["Field", "Values", "Default", "Meaning"], spec),
    "## status",
    `${markdownTable(["Field", "Type", "Meaning"], status)}\n`,
  ].join("\n\n");
}

function fieldsOf(parent: JsonSchema, prefix: string): Field[] {
  return Object.entries(parent.properties ?? {}).flatMap(([name, schema]) => {
    const path = prefix + name;
    const children = schema.items ? fieldsOf(schema.items, `${path}[].`) : fieldsOf(schema, `${path}.`);
    return [{ path, schema, required: parent.required?.includes(name) ?? false }, ...children];
  });
}

function typeOf(schema: JsonSchema): string {
  return schema.items ? `list of ${schema.items.type}s` : (schema.type ?? "");
}
