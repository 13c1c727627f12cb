import { createPrivateKey, X509Certificate } from "node:crypto";
import { expect, test } from "vitest";
import { makeCertificate } from "./x509.ts";

const validity = { notBefore: new Date("2030-01-01T00:00:00Z"), notAfter: new Date("2060-01-01T00:00:00Z") };
const authority = () => makeCertificate({ ...validity, commonName: "ca", usage: "authority" });

test("a server's certificate has its names, period and key, and only its own authority vouches for it", async () => {
  const [ca, namesake] = [await authority(), await authority()];
  const names = { dnsNames: ["a.example"], ipAddresses: ["127.0.0.1", "::1"] };
  const made = await makeCertificate({ ...validity, ...names, commonName: "a, O=b", usage: "server" }, ca);
  const leaf = new X509Certificate(made.cert);
  const issuer = new X509Certificate(ca.cert);
  expect([leaf.checkHost("a.example"), leaf.checkIP("127.0.0.1"), leaf.checkIP("::1")]).toEqual([
    "a.example",
    "127.0.0.1",
    "::1",
  ]);
  expect(leaf.toLegacyObject().subject).toEqual({ CN: "a, O=b" });
  expect([new Date(leaf.validFrom), new Date(leaf.validTo)]).toEqual([validity.notBefore, validity.notAfter]);
  expect(leaf.checkPrivateKey(createPrivateKey(made.key))).toBe(true);
  expect([issuer.ca, leaf.ca]).toEqual([true, false]);
  expect(leaf.checkIssued(issuer) && leaf.verify(issuer.publicKey)).toBe(true);
  expect(leaf.checkIssued(new X509Certificate(namesake.cert))).toBe(false);
});

test.each([
  ["server", "1.3.6.1.5.5.7.3.1"],
  ["client", "1.3.6.1.5.5.7.3.2"],
])("a %s certificate serves that end only", async (usage, purpose) => {
  const { cert } = await makeCertificate({ ...validity, commonName: "a", usage }, await authority());
  expect(new X509Certificate(cert).keyUsage).toEqual([purpose]);
});
