// An object as the API server would have stored it: with a UID, a version and managedFields.
import { createHash } from "node:crypto";

export const CREATED = "2026-01-05T09:00:00Z";

export const digest = (text: string) => createHash("sha256").update(text).digest("hex");
export const uidOf = (text: string) =>
  digest(text).replace(/(.{8})(.{4})(.{4})(.{4})(.{12}).*/, "$1-$2-$3-$4-$5");
export const range = (count: number) => Array.from({ length: count }, (_, index) => index);

/** The field set that the API server would record for a manager of all this. */
function fieldsOf(value: unknown): object {
  if (Array.isArray(value)) {
    const keyed = value.filter((item) => item.name ?? item.type);
    return Object.fromEntries(
      keyed.map((item) => [`k:{"name":"${item.name ?? item.type}"}`, { ".": {}, ...fieldsOf(item) }]),
    );
  }
  const entries = typeof value === "object" && value !== null ? Object.entries(value) : [];
  return Object.fromEntries(entries.map(([key, part]) => [`f:${key}`, fieldsOf(part)]));
}

export function stored(
  apiVersion: string,
  kind: string,
  metadata: { name: string; [field: string]: unknown },
  spec: object,
  status?: object,
) {
  const entry = { operation: "Update", apiVersion, time: CREATED, fieldsType: "FieldsV1" };
  const managedFields = [
    { ...entry, manager: "kube-controller-manager", fieldsV1: fieldsOf({ metadata, spec }) },
    ...(status
      ? [{ ...entry, manager: "kubelet", subresource: "status", fieldsV1: fieldsOf({ status }) }]
      : []),
  ];
  const identity = {
    uid: uidOf(kind + metadata.name),
    creationTimestamp: CREATED,
    generation: 1,
    resourceVersion: "1",
  };
  return { apiVersion, kind, metadata: { ...metadata, ...identity, managedFields }, spec, status };
}

export const ownedBy = (apiVersion: string, kind: string, name: string) => [
  { apiVersion, kind, name, uid: uidOf(kind + name), controller: true, blockOwnerDeletion: true },
];
