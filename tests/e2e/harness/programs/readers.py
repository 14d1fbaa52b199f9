"""nginx and Node as origins that write down how they read each request."""

import contextlib
import json

from harness.programs.servers import serving
from harness.system import free_address

# nginx reads a body only to pass it on, so it passes each request to itself.
NGINX = """
daemon off;
master_process off;
pid nginx.pid;
error_log stderr notice;
events {{}}
http {{
    client_body_temp_path .; proxy_temp_path .; fastcgi_temp_path .;
    uwsgi_temp_path .; scgi_temp_path .;
    underscores_in_headers on;
    log_format read escape=json '{{"method": "$request_method", "target": "$request_uri", '
        '"path": "$uri", "host": "$host", "override": "$http_x_http_method_override", '
        '"body": "$request_body", "served": "$upstream_status"}}';
    server {{
        listen {plain};
        listen {secure} ssl;
        ssl_certificate leaf.pem;
        ssl_certificate_key leaf.pem;
        access_log read.jsonl read;
        location / {{ proxy_pass http://{inner}; proxy_pass_request_headers off; }}
    }}
    server {{ listen {inner}; access_log off; return 200 ok; }}
}}
"""

NODE = """
const fs = require("fs"), pem = fs.readFileSync("leaf.pem");
const note = read => fs.appendFileSync("read.jsonl", JSON.stringify(read) + "\\n", "latin1");

function serve(request, response) {
  let body = "";
  request.setEncoding("latin1").on("data", piece => body += piece).on("end", () => {
    const url = new URL(request.url, "http://" + request.headers.host);
    const path = require("querystring").unescape(url.pathname);
    note({method: request.method, target: request.url, path, host: url.hostname,
          override: request.headers["x-http-method-override"] || "", body, served: "200"});
    response.end("ok");
  });
}

function listen(server, address) {
  const [host, port] = address.split(":");
  return new Promise(done => server.listen(port, host, done));
}

Promise.all([
  listen(require("http").createServer(serve), process.argv[2]),
  listen(require("https").createServer({key: pem, cert: pem}, serve), process.argv[3]),
]).then(() => console.log("listening"));
"""


@contextlib.contextmanager
def reader(kind, folder, authority, secure_host):
    """Yields a plain address, one with TLS, and a list that at the end has each request served."""
    plain, secure, served = free_address(), free_address(), []
    (folder / "leaf.pem").write_bytes(authority.issue(secure_host))
    if kind == "nginx":
        (folder / "nginx.conf").write_text(
            NGINX.format(plain=plain, secure=secure, inner=free_address()))
        command = ["/usr/sbin/nginx", "-p", folder, "-c", "nginx.conf", "-e", "stderr"]
    else:
        (folder / "reader.js").write_text(NODE)
        command = ["node", "reader.js", plain, secure]
    with serving(folder, command, "getrlimit" if kind == "nginx" else "listening"):
        yield plain, secure, served
    lines = (folder / "read.jsonl").read_bytes().splitlines()
    reads = (json.loads(line.decode("latin-1")) for line in lines)
    served += [read for read in reads if read["served"] == "200"]
