"""Usage: otlp_receiver.py HOST:PORT FILE

An OTLP/HTTP receiver on OpenTelemetry's own definitions, for the Python that has them. It
adds each log record to FILE as a line of JSON, and rejects those whose path is /rejected.
"""

import json
import sys
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from opentelemetry.proto.collector.logs.v1 import logs_service_pb2 as service


def plain(value):
    if value.HasField("array_value"):
        return [plain(item) for item in value.array_value.values]
    return getattr(value, value.WhichOneof("value"))


def attributes(owner):
    found = {pair.key: plain(pair.value) for pair in owner.attributes}
    assert len(found) == len(owner.attributes)
    return found


def records(body):
    request = service.ExportLogsServiceRequest.FromString(body)
    size = request.ByteSize()
    request.DiscardUnknownFields()
    assert request.ByteSize() == size
    logs, = request.resource_logs
    scoped, = logs.scope_logs
    assert scoped.log_records
    return [{
        "resource": attributes(logs.resource), "scope": scoped.scope.name,
        "time": record.time_unix_nano, "observed": record.observed_time_unix_nano,
        "severity": [record.severity_number, record.severity_text], "event": record.event_name,
        "trace": [record.trace_id.hex(), record.span_id.hex()], "body": plain(record.body),
        "attributes": attributes(record),
    } for record in scoped.log_records]


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"

    def do_POST(self):
        assert (self.path, self.headers["Content-Type"]) == ("/v1/logs", "application/x-protobuf")
        response = service.ExportLogsServiceResponse()
        for record in records(self.rfile.read(int(self.headers["Content-Length"]))):
            if record["attributes"].get("url.path") == "/rejected":
                response.partial_success.rejected_log_records += 1
                response.partial_success.error_message = "not that path"
            else:
                with open(sys.argv[2], "a") as out:
                    out.write(json.dumps(record) + "\n")
        self.send_response(200)
        self.send_header("Content-Type", "application/x-protobuf")
        self.send_header("Content-Length", str(response.ByteSize()))
        self.end_headers()
        self.wfile.write(response.SerializeToString())


if __name__ == "__main__":
    host, port = sys.argv[1].split(":")
    server = ThreadingHTTPServer((host, int(port)), Handler)
    print("listening", flush=True)
    server.serve_forever()
