import { BlockList, isIP } from "node:net";

export type Environment = Readonly<Record<string, string | undefined>>;

/** The proxy that the environment names for this server, by the rules that kubectl follows. */
export function proxyFromEnvironment(server: URL, env: Environment): string | undefined {
  const secure = server.protocol === "https:";
  const proxy = secure ? env.HTTPS_PROXY || env.https_proxy : env.HTTP_PROXY || env.http_proxy;
  const host = server.hostname.replace(/^\[|\]$/g, "");
  const port = server.port || (secure ? "443" : "80");
  const exempt = ["localhost", "127.0.0.0/8", "::1", ...(env.NO_PROXY || env.no_proxy || "").split(",")];
  if (!proxy || exempt.some((entry) => covers(entry.trim().toLowerCase(), host, port))) {
    return undefined;
  }
  return proxy.includes("://") ? proxy : `http://${proxy}`;
}

function covers(entry: string, host: string, port: string): boolean {
  if (entry === "*" || entry === host) {
    return true;
  }
  if (entry.includes("/")) {
    return inSubnet(entry, host);
  }
  const [name = "", onlyPort = port] = entry.replace(/^\*/, "").split(":");
  const suffix = name.startsWith(".") ? name : `.${name}`;
  return name !== "" && onlyPort === port && (host === name || host.endsWith(suffix));
}

function inSubnet(subnet: string, host: string): boolean {
  const [network = "", prefix] = subnet.split("/");
  const version = isIP(host);
  const bits = Number(prefix);
  const usable = Number.isInteger(bits) && bits >= 0 && bits <= (version === 4 ? 32 : 128);
  if (version === 0 || version !== isIP(network) || !usable) {
    return false;
  }
  const family = version === 4 ? "ipv4" : "ipv6";
  const list = new BlockList();
  list.addSubnet(network, bits, family);
  return list.check(host, family);
}
