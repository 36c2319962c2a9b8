// Usage: node trace_processor.js ENGINE_DIRECTORY <REQUESTS >REPLIES
// Runs the trace processor of Perfetto's web UI, which expects to be a browser's worker, on a
// stream of its RPC messages.
"use strict";
const fs = require("fs");
const path = require("path");
const vm = require("vm");

const directory = process.argv[2];
const requests = new Uint8Array(fs.readFileSync(0));

class FileRequest {
  open(method, url) {
    this.url = url;
  }
  send() {
    this.response = new Uint8Array(fs.readFileSync(path.join(directory, path.basename(this.url))));
  }
}

const worker = {
  WorkerGlobalScope: class {},
  XMLHttpRequest: FileRequest,
  location: { href: "file:///engine_bundle.js" },
  console: new console.Console(process.stderr),
  Uint8Array, TextDecoder, URL, crypto: require("crypto").webcrypto, performance, setTimeout,
};
worker.self = worker;
vm.runInNewContext(fs.readFileSync(path.join(directory, "engine_bundle.js"), "utf8"), worker);

const port = { postMessage: (reply) => process.stdout.write(Buffer.from(reply)) };
worker.onmessage({ data: port });
// The engine finishes starting once this script has returned.
setImmediate(() => port.onmessage({ data: requests }));
