// A webhook that admits every pod unchanged, on Node's bare HTTPS server. Its arguments are a port and a key pair.
import { readFileSync } from "node:fs";
import { createServer } from "node:https";
import { json } from "node:stream/consumers";

const [port, keyPairPath = ""] = process.argv.slice(2);
const pem = readFileSync(keyPairPath);

createServer({ cert: pem, key: pem, keepAliveTimeout: 120_000 }, (request, response) => {
  void json(request).then((body) => {
    const {
      apiVersion,
      kind,
      request: asked,
    } = body as { apiVersion: string; kind: string; request: { uid: string } };
    response.setHeader("content-type", "application/json");
    response.end(JSON.stringify({ apiVersion, kind, response: { uid: asked.uid, allowed: true } }));
  });
}).listen(Number(port), "127.0.0.1");
