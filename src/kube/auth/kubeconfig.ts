import { readFileSync } from "node:fs";
import { dirname, resolve } from "node:path";
import type { Clock } from "../../base/clock.ts";
import { messageOf, UserError } from "../../base/errors.ts";
import { listOf, quote } from "../../base/text.ts";
import type { Connection } from "../transport.ts";
import { type Credentials, fixedCredentials, tokenFileCredentials } from "./credentials.ts";
import { execCredentials } from "./exec-plugin.ts";
import { type Cluster, type KubeconfigFile, readKubeconfig, type User } from "./kubeconfig-file.ts";
import { type Environment, proxyFromEnvironment } from "./proxy.ts";

/** An entry, with the folder that its relative paths start from. */
type Located<T> = T & { directory: string };

/** Merges the files as kubectl does: the first to define a name wins. */
export function connectionFromKubeconfig(
  paths: readonly string[],
  contextName: string | undefined,
  env: Environment,
  clock: Clock,
): Connection {
  const files = paths.map(readKubeconfig);
  const wanted = contextName ?? files.find((file) => file["current-context"])?.["current-context"];
  const { context } = findEntry(files, "context", wanted, (file) => file.contexts);
  const { cluster, directory } = findEntry(files, "cluster", context.cluster, (file) => file.clusters);
  const entry = context.user ? findEntry(files, "user", context.user, (file) => file.users) : undefined;
  const user = { ...entry?.user, directory: entry?.directory ?? directory };
  const server = serverUrl(cluster);
  return {
    server: server.href.replace(/\/$/, ""),
    ca: pem(directory, cluster["certificate-authority-data"], cluster["certificate-authority"]),
    insecure: cluster["insecure-skip-tls-verify"] ?? false,
    serverName: cluster["tls-server-name"] || undefined,
    proxyUrl: cluster["proxy-url"] || proxyFromEnvironment(server, env),
    impersonate: user.as ? { user: user.as, groups: user["as-groups"] ?? [] } : undefined,
    credentials: credentialsOf(user, cluster, env, clock),
  };
}

function findEntry<T extends { name: string }>(
  files: readonly KubeconfigFile[],
  noun: string,
  name: string | null | undefined,
  entriesOf: (file: KubeconfigFile) => readonly T[] | null | undefined,
): Located<T> {
  const entries = files.flatMap((file) => {
    return (entriesOf(file) ?? []).map((entry) => ({ ...entry, directory: dirname(file.path) }));
  });
  const found = entries.find((entry) => entry.name === name);
  if (found !== undefined) {
    return found;
  }
  const fault = name ? `has no ${noun} named ${quote(name)}` : `selects no ${noun}`;
  const known = listOf(entries.map((entry) => quote(entry.name))) || "none";
  const remedy =
    noun === "context" && entries.length > 0 ? "Choose one with --context" : "Mend it, or pass --kubeconfig";
  throw new UserError(`the kubeconfig ${files[0]?.path} ${fault} (it has ${known}). ${remedy}.`);
}

function serverUrl(cluster: Cluster): URL {
  const server = cluster.server ?? "";
  const text = server.includes("://") ? server : `https://${server}`;
  if (!/^https?:/.test(text) || !URL.canParse(text)) {
    throw new UserError(
      `the kubeconfig's server ${quote(server)} is not a URL. Write it as https://HOST:PORT.`,
    );
  }
  return new URL(text);
}

function pem(directory: string, data?: string | null, path?: string | null): string | undefined {
  if (data) {
    return Buffer.from(data, "base64").toString();
  }
  try {
    return path ? readFileSync(resolve(directory, path), "utf8") : undefined;
  } catch (error) {
    throw new UserError(`cannot read a file that the kubeconfig names: ${messageOf(error)}. Mend its path.`);
  }
}

function credentialsOf(user: Located<User>, cluster: Cluster, env: Environment, clock: Clock): Credentials {
  const certificate = {
    cert: pem(user.directory, user["client-certificate-data"], user["client-certificate"]),
    key: pem(user.directory, user["client-key-data"], user["client-key"]),
  };
  const token = user.token || user["auth-provider"]?.config?.["id-token"];
  if (user.tokenFile) {
    return tokenFileCredentials(clock, resolve(user.directory, user.tokenFile), certificate);
  }
  if (token) {
    return fixedCredentials({ ...certificate, authorization: `Bearer ${token}` });
  }
  if (user.username) {
    const basic = Buffer.from(`${user.username}:${user.password ?? ""}`).toString("base64");
    return fixedCredentials({ ...certificate, authorization: `Basic ${basic}` });
  }
  if (user.exec && certificate.cert === undefined) {
    const { apiVersion, command, args, installHint, provideClusterInfo } = user.exec;
    return execCredentials(clock, {
      apiVersion,
      command: command.includes("/") ? resolve(user.directory, command) : command,
      args: args ?? [],
      env: { ...env, ...Object.fromEntries((user.exec.env ?? []).map(({ name, value }) => [name, value])) },
      installHint: installHint ?? undefined,
      cluster: provideClusterInfo ? cluster : undefined,
    });
  }
  if (user["auth-provider"]) {
    const provider = quote(user["auth-provider"].name);
    throw new UserError(
      `the kubeconfig's auth-provider ${provider} is not supported. Use its exec plugin instead.`,
    );
  }
  return fixedCredentials(certificate);
}
