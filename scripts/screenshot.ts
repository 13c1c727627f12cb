// Takes the README's picture of the dashboard, on a sandbox. The page uses the font Inter where it is installed.
import { mkdirSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { connectLocally } from "../src/sandbox/control-plane/control-plane.ts";
import { scratchDirectory } from "../src/sandbox/processes.ts";
import { launchChromium } from "../test/support/chromium.ts";
import { BuiltCommand } from "../test/support/dashboard.ts";
import { powerOffSpotNode, setScene } from "./screenshot-scene.ts";

const PICTURE = "docs/images/dashboard.png";

const browser = await launchChromium();
const scratch = scratchDirectory(join(tmpdir(), "breakwater-screenshot-"));
const sandbox = new BuiltCommand(scratch.path, ["sandbox", "--no-demo", "--boot-seconds=1"]);
try {
  const client = await connectLocally(await sandbox.printed(/KUBECONFIG='?([^'\n]+)/), "screenshot");
  await setScene(client);
  await powerOffSpotNode(client);
  await client.close();

  const page = await browser.newPage({ viewport: { width: 1200, height: 800 }, timezoneId: "UTC" });
  await page.goto(await sandbox.printed(/Dashboard +(\S+)\n/));
  await page.locator(".card", { hasText: /unreachable in [5-9] s/ }).waitFor({ timeout: 90_000 });
  // Without the Events, the three jobs fit a picture that is not too tall.
  const events = await page.locator("#events").boundingBox();
  const clip = { x: 0, y: 0, width: 1200, height: events!.y - 1 };
  mkdirSync(dirname(PICTURE), { recursive: true });
  await page.screenshot({ path: PICTURE, fullPage: true, clip });
  console.log(`Wrote ${PICTURE}`);
} finally {
  await browser.close();
  await sandbox.stop(15_000);
  await scratch.remove();
}
