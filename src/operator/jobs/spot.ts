import { launchReportWatch } from "../../capacity/launch-reports.ts";
import type { Job, Replica } from "../../runtime/job.ts";
import { PlacementController } from "../../spot/controller.ts";
import { reportPlacements } from "../../spot/gauges.ts";
import { ledgerWatch } from "../../spot/ledger.ts";
import { sweepLedgers } from "../../spot/ledger-sweeper.ts";
import { Placer } from "../../spot/placer.ts";
import { View } from "../../spot/view.ts";
import { admissionApp } from "../../webhook/admission.ts";
import {
  WEBHOOK_CONFIGURATIONS,
  type WebhookSettings,
  webhookManifest,
} from "../../webhook/configuration.ts";
import { NAMESPACE_WATCH, Reachability } from "../../webhook/reachability.ts";
import { WebhookServer } from "../../webhook/server.ts";
import { TlsKeeper } from "../../webhook/tls-keeper.ts";
import { type JobModule, podSettingsOf } from "../job-module.ts";
import { bindAddressOf, type RunOptions } from "../options.ts";
import { spotRights } from "./spot-rights.ts";

/** A Service goes on sending to a pod for a moment after it has been told to stop. */
const SERVICE_DRAIN_MS = 5000;

export const job: JobModule = {
  rights: (options) => spotRights(options.webhookTls === "self"),
  async install(client, options) {
    await client.apply(WEBHOOK_CONFIGURATIONS, webhookManifest(webhookSettingsOf(options)));
  },
  start,
};

function webhookSettingsOf(options: RunOptions): WebhookSettings {
  return {
    namespace: options.namespace,
    url: options.webhookUrl,
    namespaceSelector: options.webhookNamespaceSelector,
    certManager: options.webhookTls === "cert-manager",
  };
}

async function start(replica: Replica, options: RunOptions): Promise<Job> {
  const { watches, namespace, clock } = replica;
  const view = new View(watches);
  const ledgers = watches.of(ledgerWatch(namespace)).store;
  watches.of(NAMESPACE_WATCH);
  watches.of(launchReportWatch(namespace));
  const placer = new Placer(replica, view);
  const server = new WebhookServer(admissionApp((request) => placer.place(request), replica));
  await server.listen(bindAddressOf(options), options.webhookPort);
  const keeper = new TlsKeeper(replica, webhookSettingsOf(options), (certified) =>
    server.useCertificate(certified),
  );
  const podSettings = podSettingsOf(options);
  return {
    async lead(term) {
      const webhook = new Reachability(term, keeper, podSettings);
      const controller = new PlacementController(term, {
        view,
        counter: placer.counter,
        webhook,
        podSettings,
      });
      reportPlacements(term, view);
      await Promise.all([webhook.stopped, controller.stopped, sweepLedgers(term, view, ledgers)]);
    },
    unready: () => (keeper.expiry === undefined ? "waiting for the webhook's certificate" : undefined),
    stop: () => server.stop(clock, process.env.KUBERNETES_SERVICE_HOST ? SERVICE_DRAIN_MS : 0),
  };
}
