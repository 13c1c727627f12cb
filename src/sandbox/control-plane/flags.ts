import { join } from "node:path";
import type { Files } from "./files.ts";

export interface Layout {
  directory: string;
  files: Files;
  etcdUrl: string;
  apiPort: number;
  auditLog?: string;
}

export function etcdFlags({ directory, etcdUrl }: Layout): string[] {
  return [
    `--data-dir=${join(directory, "etcd")}`,
    `--listen-client-urls=${etcdUrl}`,
    `--advertise-client-urls=${etcdUrl}`,
    "--listen-peer-urls=http://127.0.0.1:0",
    // The data is thrown away at the end, and a lone member need not wait long to elect itself.
    "--unsafe-no-fsync",
    "--heartbeat-interval=50",
    "--election-timeout=250",
    "--logger=zap",
    "--log-level=warn",
  ];
}

export function apiServerFlags({ directory, files, etcdUrl, apiPort, auditLog }: Layout): string[] {
  const audit = [`--audit-policy-file=${files.auditPolicy}`, `--audit-log-path=${auditLog}`];
  return [
    `--etcd-servers=${etcdUrl}`,
    "--bind-address=127.0.0.1",
    "--advertise-address=127.0.0.1",
    // Endpoints may not hold a loopback address.
    "--endpoint-reconciler-type=none",
    `--secure-port=${apiPort}`,
    `--cert-dir=${directory}`,
    `--tls-cert-file=${files.servingCert}`,
    `--tls-private-key-file=${files.servingKey}`,
    `--token-auth-file=${files.tokens}`,
    "--authorization-mode=RBAC",
    "--service-account-issuer=https://kubernetes.default.svc",
    `--service-account-key-file=${files.serviceAccountKey}`,
    `--service-account-signing-key-file=${files.serviceAccountKey}`,
    "--service-cluster-ip-range=10.96.0.0/16",
    "--allow-privileged",
    "--profiling=false",
    ...(auditLog === undefined ? [] : audit),
  ];
}

export function schedulerFlags({ files }: Layout): string[] {
  return [
    `--kubeconfig=${files.kubeconfig}`,
    "--secure-port=0",
    "--leader-elect=false",
    "--kube-api-qps=1000",
    "--kube-api-burst=2000",
  ];
}

export function controllerManagerFlags(layout: Layout): string[] {
  return [
    ...schedulerFlags(layout),
    `--root-ca-file=${layout.files.ca}`,
    `--service-account-private-key-file=${layout.files.serviceAccountKey}`,
    // The default is a system folder, which it would try to create.
    `--flex-volume-plugin-dir=${join(layout.directory, "volume-plugins")}`,
  ];
}
