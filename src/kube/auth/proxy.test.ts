import { describe, expect, it } from "vitest";
import { proxyFromEnvironment } from "./proxy.ts";

const PROXY = "http://proxy.test:3128";

describe("the environment's proxy", () => {
  it.each([
    ["https://k.test", { HTTPS_PROXY: PROXY, https_proxy: "http://other.test" }, PROXY],
    ["https://k.test", { https_proxy: "proxy.test:3128" }, PROXY],
    ["https://k.test", { HTTP_PROXY: PROXY }, undefined],
    ["http://k.test", { HTTP_PROXY: PROXY }, PROXY],
    ["https://k.test", { HTTPS_PROXY: PROXY, no_proxy: "k.test" }, undefined],
  ])("for %s under %j is %s", (server, env, proxy) => {
    expect(proxyFromEnvironment(new URL(server), env)).toBe(proxy);
  });

  it.each([
    ["localhost", "", true],
    ["127.0.0.2", "", true],
    ["[::1]", "", true],
    ["k.test", "*", true],
    ["k.test", "other, K.Test ,", true],
    ["api.k.test", "k.test", true],
    ["api.k.test", ".k.test", true],
    ["api.k.test", "*.k.test", true],
    ["k.test", ".k.test", false],
    ["notk.test", "k.test", false],
    ["k.test", "k.test:443", true],
    ["k.test:6443", "k.test:443", false],
    ["192.0.2.1", "192.0.2.1", true],
    ["192.0.2.1", "2.1", false],
    ["192.0.2.1", "192.0.2.0/24", true],
    ["192.0.2.1", "192.0.2.128/25", false],
    ["192.0.2.1", "198.51.100.0/,192.0.2.0/99,::/0", false],
    ["[2001:db8::1]", "2001:db8::1", true],
    ["[2001:db8::1]", "[2001:db8::1]:443", true],
    ["[2001:db8::1]", "2001:db8::/32", true],
  ])("is bypassed for %s under NO_PROXY=%j: %s", (host, exempt, bypassed) => {
    const proxy = proxyFromEnvironment(new URL(`https://${host}`), { HTTPS_PROXY: PROXY, NO_PROXY: exempt });
    expect(proxy).toBe(bypassed ? undefined : PROXY);
  });

  it("is refused by name, without its password, when it is not a URL", () => {
    const read = () => proxyFromEnvironment(new URL("https://k.test"), { HTTPS_PROXY: "ftp://u:SECRET@p" });
    expect(read).toThrow(/^HTTPS_PROXY is not a proxy's URL(?!.*SECRET)/);
  });
});
