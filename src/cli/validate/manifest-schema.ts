import { type JsonSchema, jsonSchemaOf } from "../../api/json-schema.ts";
import type { Kind } from "../../api/kind.ts";

const TEXT = { type: "string" };
const TEXTS = { type: "object", additionalProperties: TEXT };
const SET_BY_THE_SERVER = [
  "uid",
  "resourceVersion",
  "generation",
  "creationTimestamp",
  "deletionTimestamp",
  "deletionGracePeriodSeconds",
  "managedFields",
  "selfLink",
];

const METADATA: JsonSchema = {
  type: "object",
  properties: {
    name: TEXT,
    generateName: TEXT,
    namespace: TEXT,
    labels: TEXTS,
    annotations: TEXTS,
    finalizers: { type: "array", items: TEXT },
    ownerReferences: { type: "array" },
    ...Object.fromEntries(SET_BY_THE_SERVER.map((field) => [field, {}])),
  },
};

const schemas = new Map<Kind, JsonSchema>();

/** A whole manifest of this kind. A mapping with `properties` has no other fields; one without may have any. */
export function manifestSchema(kind: Kind): JsonSchema {
  const schema = schemas.get(kind) ?? {
    type: "object",
    description: kind.description,
    properties: {
      apiVersion: { ...TEXT, enum: [kind.apiVersion] },
      kind: { ...TEXT, enum: [kind.kind] },
      metadata: METADATA,
      spec: jsonSchemaOf(kind.spec),
      status: { description: "Written by Breakwater." },
    },
  };
  schemas.set(kind, schema);
  return schema;
}
