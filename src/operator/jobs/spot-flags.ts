import { type Flags, PORT, text } from "../flag.ts";

function isHttpsOrigin(value: string): boolean {
  return URL.canParse(value) && /^https:\/\/[^/?#@]+\/?$/.test(value);
}

export const SPOT_FLAGS = {
  webhookPort: { ...PORT, fallback: "9443", help: "the port of the placement webhook" },
  webhookUrl: {
    ...text("url", "a URL of the form https://HOST:PORT", isHttpsOrigin),
    help: "where the API server finds the webhook, when we run outside the cluster",
  },
} satisfies Flags;
