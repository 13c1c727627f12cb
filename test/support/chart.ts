import type { KubeObject } from "../../src/api/core.ts";
import { DEFAULT_NAMESPACE } from "../../src/api/names.ts";
import { kubeconfigAs } from "./account.ts";
import { Operator } from "./operator.ts";
import type { Sandbox } from "./sandbox.ts";

/** A Deployment or a Job. */
interface Workload extends KubeObject {
  spec: { template: { spec: { serviceAccountName: string; containers: { args: string[] }[] } } };
}

/** The sandbox runs no containers, so a local process stands in: the same arguments, under the same account. */
export async function containerOf(sandbox: Sandbox, workload: Workload) {
  const { serviceAccountName: name, containers } = workload.spec.template.spec;
  const account = { name, namespace: workload.metadata.namespace ?? DEFAULT_NAMESPACE };
  const kubeconfig = await kubeconfigAs(
    sandbox.client,
    account,
    sandbox.kubeconfig,
    sandbox.cluster.directory,
  );
  return { args: containers[0]!.args, kubeconfig };
}

export async function startContainer(
  sandbox: Sandbox,
  deployment: Workload,
  ports: { httpPort: number; webhookPort: number },
): Promise<Operator> {
  const { args, kubeconfig } = await containerOf(sandbox, deployment);
  const [command, ...flags] = args;
  if (command !== "run") {
    throw new Error(`the Deployment's command is ${command}`);
  }
  const operator = new Operator(flags, ports, { KUBECONFIG: kubeconfig });
  await operator.waitUntilReady();
  return operator;
}
