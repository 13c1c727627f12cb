// A webhook that decides nothing, on Node's bare HTTPS server. Its arguments are a port, a key pair, and the JSON
// patch to answer with, if any.
import { readFileSync } from "node:fs";
import { createServer } from "node:https";
import { json } from "node:stream/consumers";

const [port, keyPairPath = "", patch] = process.argv.slice(2);
const pem = readFileSync(keyPairPath);
const change = patch && { patchType: "JSONPatch", patch: btoa(patch) };

createServer({ cert: pem, key: pem, keepAliveTimeout: 120_000 }, (request, response) => {
  void json(request).then((body) => {
    const {
      apiVersion,
      kind,
      request: asked,
    } = body as { apiVersion: string; kind: string; request: { uid: string; dryRun: boolean } };
    const answer = { uid: asked.uid, allowed: true, ...(!asked.dryRun && change) };
    response.setHeader("content-type", "application/json");
    response.end(JSON.stringify({ apiVersion, kind, response: answer }));
  });
}).listen(Number(port), "127.0.0.1");
