import { accessSync, constants } from "node:fs";
import { delimiter, join } from "node:path";

export const KUBERNETES_PROGRAMS = [
  "kube-apiserver",
  "kube-controller-manager",
  "kube-scheduler",
  "kubectl",
] as const;
export const PROGRAMS = ["etcd", ...KUBERNETES_PROGRAMS] as const;

/** One attempt to fill `<directory>/bin` with the programs. */
export interface Installation {
  directory: string;
  /** Of Kubernetes, with no leading "v". */
  version: string;
  env: NodeJS.ProcessEnv;
  progress: (message: string) => void;
  signal?: AbortSignal;
}

function isExecutable(path: string): boolean {
  try {
    accessSync(path, constants.X_OK);
    return true;
  } catch {
    return false;
  }
}

export function missingPrograms(binDir: string): string[] {
  return PROGRAMS.filter((program) => !isExecutable(join(binDir, program)));
}

export function findOnPath(program: string, env: NodeJS.ProcessEnv): string | undefined {
  const directories = (env.PATH ?? "").split(delimiter).filter(Boolean);
  return directories.map((directory) => join(directory, program)).find(isExecutable);
}
