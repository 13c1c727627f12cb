import { BlockList, isIP } from "node:net";
import { UserError } from "../../base/errors.ts";

export type Environment = Readonly<Record<string, string | undefined>>;

const HOST_AND_PORT = /^(?:\[(.+)\]|([^:]+))(?::(\d+))?$/;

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
  return checkedProxy(
    proxy.includes("://") ? proxy : `http://${proxy}`,
    secure ? "HTTPS_PROXY" : "HTTP_PROXY",
  );
}

/** The message leaves the value out, because it may hold a password. */
export function checkedProxy(url: string, setting: string): string {
  if (!/^(https?|socks5):\/\//i.test(url) || !URL.canParse(url)) {
    throw new UserError(
      `${setting} is not a proxy's URL. Write it as http://HOST:PORT; https and socks5 also work.`,
    );
  }
  return url;
}

function covers(entry: string, host: string, port: string): boolean {
  if (entry === "*" || entry === host) {
    return true;
  }
  if (entry.includes("/")) {
    return inSubnet(entry, host);
  }
  const [, ipv6, domain = "", onlyPort = port] = HOST_AND_PORT.exec(entry) ?? [];
  const name = ipv6 ?? domain.replace(/^\*\./, ".");
  const isBelow = isIP(host) === 0 && host.endsWith(name.startsWith(".") ? name : `.${name}`);
  return name !== "" && onlyPort === port && (host === name || isBelow);
}

function inSubnet(subnet: string, host: string): boolean {
  const [network = "", prefix = ""] = subnet.split("/");
  const version = isIP(host);
  const bits = Number(prefix);
  const usable = /^\d+$/.test(prefix) && bits <= (version === 4 ? 32 : 128);
  if (version === 0 || version !== isIP(network) || !usable) {
    return false;
  }
  const family = version === 4 ? "ipv4" : "ipv6";
  const list = new BlockList();
  list.addSubnet(network, bits, family);
  return list.check(host, family);
}
