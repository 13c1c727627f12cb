import { createServer } from "node:http";
import { expect, it } from "vitest";
import { muteServer } from "../../test/support/faulty-server.ts";
import { listen } from "./listen.ts";

it("names the flag to change when the port is in use", async () => {
  const { port } = await muteServer();
  await expect(listen(createServer(), { host: "127.0.0.1", port, portFlag: "--http-port" })).rejects.toThrow(
    `port ${port} on 127.0.0.1 is in use. Choose another with --http-port.`,
  );
});
