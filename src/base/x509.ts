// The certificate library needs this polyfill to be loaded before it.
import "reflect-metadata";
import { createPrivateKey, KeyObject, randomBytes, webcrypto } from "node:crypto";
import * as x509 from "@peculiar/x509";

/** A certificate and its private key, both in PEM. */
export interface Certified {
  cert: string;
  key: string;
}

export interface CertificateRequest {
  commonName: string;
  notBefore: Date;
  notAfter: Date;
  /** An authority signs certificates; the other two are ends of a TLS connection. */
  usage: "authority" | "server" | "client";
  dnsNames?: readonly string[];
  ipAddresses?: readonly string[];
}

const ALGORITHM = { name: "ECDSA", namedCurve: "P-256", hash: "SHA-256" };

/** A new P-256 key with a certificate signed by the issuer, or by itself where there is none. */
export async function makeCertificate(request: CertificateRequest, issuer?: Certified): Promise<Certified> {
  const keys = await webcrypto.subtle.generateKey(ALGORITHM, true, ["sign", "verify"]);
  const subject = new x509.Name([{ CN: [request.commonName] }]);
  const parent = issuer && new x509.X509Certificate(issuer.cert);
  const certificate = await x509.X509CertificateGenerator.create({
    // The leading byte keeps the number positive.
    serialNumber: `01${randomBytes(15).toString("hex")}`,
    subject,
    issuer: parent?.subjectName ?? subject,
    notBefore: request.notBefore,
    notAfter: request.notAfter,
    publicKey: keys.publicKey,
    signingKey: issuer ? await importSigningKey(issuer.key) : keys.privateKey,
    signingAlgorithm: ALGORITHM,
    extensions: [
      ...usageExtensions(request),
      ...nameExtensions(request),
      // These let a verifier tell apart two authorities of one name, as during a rotation.
      await x509.SubjectKeyIdentifierExtension.create(keys.publicKey),
      await x509.AuthorityKeyIdentifierExtension.create(parent?.publicKey ?? keys.publicKey),
    ],
  });
  const key = KeyObject.from(keys.privateKey).export({ type: "pkcs8", format: "pem" });
  return { cert: `${certificate.toString("pem")}\n`, key: key.toString() };
}

function importSigningKey(pem: string): Promise<webcrypto.CryptoKey> {
  const der = createPrivateKey(pem).export({ type: "pkcs8", format: "der" });
  return webcrypto.subtle.importKey("pkcs8", der, ALGORITHM, false, ["sign"]);
}

function usageExtensions({ usage }: CertificateRequest): x509.Extension[] {
  const { digitalSignature, keyCertSign } = x509.KeyUsageFlags;
  if (usage === "authority") {
    return [
      new x509.BasicConstraintsExtension(true, 0, true),
      new x509.KeyUsagesExtension(digitalSignature | keyCertSign, true),
    ];
  }
  const { serverAuth, clientAuth } = x509.ExtendedKeyUsage;
  return [
    new x509.BasicConstraintsExtension(false, undefined, true),
    new x509.KeyUsagesExtension(digitalSignature, true),
    new x509.ExtendedKeyUsageExtension([usage === "server" ? serverAuth : clientAuth]),
  ];
}

function nameExtensions({ dnsNames = [], ipAddresses = [] }: CertificateRequest): x509.Extension[] {
  const names = [
    ...dnsNames.map((value) => ({ type: "dns" as const, value })),
    ...ipAddresses.map((value) => ({ type: "ip" as const, value })),
  ];
  return names.length === 0 ? [] : [new x509.SubjectAlternativeNameExtension(names)];
}
