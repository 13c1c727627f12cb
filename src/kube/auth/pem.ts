import { readFileSync } from "node:fs";
import { resolve } from "node:path";
import { createSecureContext } from "node:tls";
import { decodeText } from "../../base/decode.ts";
import { messageOf, UserError } from "../../base/errors.ts";
import type { Credential } from "./credentials.ts";
import type { Cluster, User } from "./kubeconfig-file.ts";

/** The cluster's certificate authority. Undefined where the system's own are to be trusted. */
export function authorityOf(cluster: Cluster, directory: string): string | undefined {
  const ca = readPem(cluster, "certificate-authority", directory);
  if (ca !== undefined && cluster["insecure-skip-tls-verify"]) {
    throw new UserError(
      "the kubeconfig has both a certificate-authority and insecure-skip-tls-verify. Remove one of them.",
    );
  }
  return ca;
}

/** The user's client certificate, checked here because TLS would report a fault as a failure to connect. */
export function certificateOf(user: User, directory: string): Credential {
  const cert = readPem(user, "client-certificate", directory);
  if (cert === undefined) {
    return {};
  }
  const key = readPem(user, "client-key", directory);
  if (key === undefined) {
    throw new UserError("the kubeconfig has a client-certificate but no client-key. Add the key.");
  }
  try {
    createSecureContext({ cert, key });
  } catch (error) {
    throw new UserError(
      `the kubeconfig's client-certificate and client-key are not a usable pair (${messageOf(error)}). Renew the kubeconfig.`,
    );
  }
  return { cert, key };
}

/** Each such field names a file, and has a twin that holds the same in base64. */
function readPem<Field extends string>(
  entry: { [name in NoInfer<Field> | `${NoInfer<Field>}-data`]?: string | null },
  field: Field,
  directory: string,
): string | undefined {
  const data = entry[`${field}-data`];
  const path = entry[field];
  if (data) {
    return checked(Buffer.from(data, "base64"), `${field}-data`, "Give a PEM file's contents in base64");
  }
  return path ? checked(readNamedFile(resolve(directory, path), field), field, "Name a PEM file") : undefined;
}

function readNamedFile(path: string, field: string): Buffer {
  try {
    return readFileSync(path);
  } catch (error) {
    throw new UserError(`cannot read the kubeconfig's ${field}: ${messageOf(error)}. Mend its path.`);
  }
}

function checked(bytes: Buffer, field: string, remedy: string): string {
  const text = decodeText(bytes);
  if (!text.includes("-----BEGIN ") || !text.includes("-----END ")) {
    throw new UserError(`the kubeconfig's ${field} holds no certificate or key. ${remedy}.`);
  }
  return text;
}
