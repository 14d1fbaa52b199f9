"""Real web frameworks that answer with all that they read under the name of a credential.

Each answers with a JSON object. `params` has what the framework's merged parameters hold under
`api_key`, `json` the same for the body parsed as JSON, and `header` the value of X-Api-Key.
"""

import contextlib

from harness.programs.servers import serving
from harness.system import free_address

EXPRESS = """
const express = require("express"), app = express();
app.use(express.urlencoded({extended: true}), express.json());
app.use((request, response) => response.json({
  params: [request.query.api_key, request.is("urlencoded") && request.body.api_key],
  json: request.body.api_key,
  header: [request.get("X-Api-Key"), request.trailers["x-api-key"]],
}));
app.listen(process.argv[2], "127.0.0.1", () => console.log("started"));
"""

FLASK = """
import sys
from flask import Flask, request
app = Flask(__name__)

@app.post("/")
def read():
    request.get_data()
    document = request.get_json(force=True, silent=True)
    return {"params": request.values.getlist("api_key"),
            "json": document.get("api_key") if isinstance(document, dict) else None,
            "header": request.headers.get("X-Api-Key")}

app.run(port=int(sys.argv[1]))
"""

PHP = """<?php
$document = json_decode(file_get_contents("php://input"), true);
echo json_encode(["params" => $_REQUEST["api_key"] ?? null, "json" => $document["api_key"] ?? null,
                  "header" => $_SERVER["HTTP_X_API_KEY"] ?? null], JSON_INVALID_UTF8_IGNORE);
"""

# Rack 3 no longer has an adapter for WEBrick, so this makes Rack's environment itself.
RACK = """
require "json"
require "rack"
require "stringio"
require "webrick"
server = WEBrick::HTTPServer.new(BindAddress: "127.0.0.1", Port: ARGV[0].to_i,
                                 StartCallback: -> { warn "started" })
server.mount_proc("/") do |request, response|
  body = request.body.to_s.b
  env = request.meta_vars.compact.merge("rack.input" => StringIO.new(body))
  document = (JSON.parse(body.dup) rescue nil)
  response.body = {params: Rack::Request.new(env).params["api_key"].inspect,
                   json: document.is_a?(Hash) ? document["api_key"] : nil,
                   header: env["HTTP_X_API_KEY"]}.to_json
end
trap("INT") { server.shutdown }
server.start
"""

FRAMEWORKS = {
    "express": (EXPRESS, "env NODE_PATH=/usr/share/nodejs node main {port}", "started"),
    "flask": (FLASK, "/usr/bin/python3 main {port}", "Running on"),
    "php": (PHP, "php -S 127.0.0.1:{port} main", "started"),
    "rack": (RACK, "ruby main {port}", "started"),
}


@contextlib.contextmanager
def framework(name, folder):
    """Yields its address, which speaks plain HTTP."""
    source, command, ready = FRAMEWORKS[name]
    address = free_address()
    (folder / "main").write_text(source)
    with serving(folder, command.format(port=address.split(":")[1]).split(), ready):
        yield address
