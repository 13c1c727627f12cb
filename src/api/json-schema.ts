import { z } from "zod";
import { listOf } from "../base/text.ts";

export interface JsonSchema {
  type?: string;
  description?: string;
  default?: unknown;
  enum?: readonly (string | number)[];
  minimum?: number;
  maximum?: number;
  maxItems?: number;
  required?: readonly string[];
  properties?: Record<string, JsonSchema>;
  additionalProperties?: JsonSchema | boolean;
  items?: JsonSchema;
  /** Ours: the field applies to some strategies only, and this says which. */
  appliesTo?: string;
  [extension: `x-kubernetes-${string}`]: unknown;
}

/** What may be written, with every enum and bound. */
export function jsonSchemaOf(schema: z.ZodType): JsonSchema {
  return z.toJSONSchema(schema, { target: "openapi-3.0", io: "input" }) as JsonSchema;
}

/** The values that a field takes, in words, where its type does not say it all. */
export function allowedValues(schema: JsonSchema): string | undefined {
  if (schema.enum !== undefined) {
    return listOf(schema.enum, "or");
  }
  if (schema.maxItems !== undefined) {
    return `at most ${schema.maxItems} entries`;
  }
  const bounded = schema.minimum !== undefined && schema.minimum > Number.MIN_SAFE_INTEGER;
  return bounded ? `${schema.minimum} to ${schema.maximum}` : undefined;
}

/** An empty mapping or list is no default worth stating. */
export function statedDefault(schema: JsonSchema): string | undefined {
  const text = typeof schema.default === "string" ? schema.default : JSON.stringify(schema.default);
  return text === "{}" || text === "[]" ? undefined : text;
}
