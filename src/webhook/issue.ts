import { X509Certificate } from "node:crypto";
import { isIP } from "node:net";
import { BACKDATE_MS, CERTIFICATE_LIFE_MS } from "./tls-plan.ts";
import { bundleOf, encode } from "./trust.ts";

/** The data of a Secret with a new certificate for the host. Its `ca.crt` has the new authority, then those to keep. */
export async function issueSecretData(
  host: string,
  keep: readonly X509Certificate[],
  now: Date,
): Promise<Record<string, string>> {
  // The library is large, and most replicas never need it.
  const { makeCertificate } = await import("../base/x509.ts");
  const life = {
    notBefore: new Date(now.getTime() - BACKDATE_MS),
    notAfter: new Date(now.getTime() + CERTIFICATE_LIFE_MS),
  };
  const names = isIP(host) ? { ipAddresses: [host] } : { dnsNames: [host] };
  const authority = await makeCertificate({
    commonName: "breakwater-webhook-ca",
    usage: "authority",
    ...life,
  });
  const server = await makeCertificate(
    { commonName: "breakwater-webhook", usage: "server", ...life, ...names },
    authority,
  );
  return {
    "tls.crt": encode(server.cert),
    "tls.key": encode(server.key),
    "ca.crt": bundleOf([new X509Certificate(authority.cert), ...keep]),
  };
}
