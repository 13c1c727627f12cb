import { stringify } from "yaml";
import { z } from "zod";
import { VALUES } from "../chart/values.ts";
import { YAML_OPTIONS } from "../chart/yaml.ts";
import { type Files, NOTICE } from "../generated-files.ts";
import { markdownTable } from "../markdown.ts";

/** A value has a default, and a group of values has none. */
interface Schema {
  default?: unknown;
  description?: string;
  enum?: string[];
  properties?: Record<string, Schema>;
}

export function generate(): Files {
  const schema = z.toJSONSchema(VALUES, { target: "draft-7" }) as Schema;
  // Helm hands `global` to every subchart.
  const forHelm = { ...schema, properties: { ...schema.properties, global: { type: "object" } } };
  const table = markdownTable(["Value", "Default", "Meaning"], rowsOf(schema, ""));
  return {
    "charts/breakwater/values.yaml": `# ${NOTICE}\n\n${entriesOf(schema).join("\n")}`,
    "charts/breakwater/values.schema.json": `${JSON.stringify(forHelm, null, 2)}\n`,
    "docs/reference/chart-values.md": `<!-- ${NOTICE} -->\n# Chart values\n\nHelm refuses any other value, and names it. [Installing](../install.md) has examples.\n\n${table}\n`,
  };
}

function meaningOf(schema: Schema): string {
  return `${schema.description}${schema.enum ? ` One of: ${schema.enum.join(", ")}.` : ""}`;
}

function entriesOf(group: Schema): string[] {
  return Object.entries(group.properties ?? {}).map(([name, schema]) => {
    if ("default" in schema) {
      return `# ${meaningOf(schema)}\n${stringify({ [name]: schema.default }, YAML_OPTIONS)}`;
    }
    return `${name}:\n${entriesOf(schema)
      .join("")
      .replace(/^(?=.)/gm, "  ")}`;
  });
}

function rowsOf(group: Schema, prefix: string): string[][] {
  return Object.entries(group.properties ?? {}).flatMap(([name, schema]) => {
    if (!("default" in schema)) {
      return rowsOf(schema, `${prefix}${name}.`);
    }
    const fallback = stringify(schema.default, { ...YAML_OPTIONS, collectionStyle: "flow" }).trim();
    return [[`\`${prefix}${name}\``, `\`${fallback}\``, meaningOf(schema)]];
  });
}
