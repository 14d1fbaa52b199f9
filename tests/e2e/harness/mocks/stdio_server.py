"""A stdio MCP server for the tests of tools. It runs in a sandbox, and imports nothing of ours."""

import json
import os
import subprocess
import sys
import time


def send(message):
    print(json.dumps({"jsonrpc": "2.0", **message}), flush=True)


def call(name, arguments):
    if name == "crash":
        os._exit(3)
    if name == "hang":
        time.sleep(3600)
    if name == "flood":
        sys.stdout.write(arguments["text"] * arguments["count"])
        sys.stdout.flush()
        time.sleep(3600)
    if name == "shell":
        return subprocess.run(arguments["script"], shell=True, stdin=subprocess.DEVNULL,
                              stdout=subprocess.PIPE, text=True).stdout.strip()
    return json.dumps(arguments)


def main():
    print("a banner that is not JSON", flush=True)
    ran = []
    for message in map(json.loads, sys.stdin):
        if message["method"] == "tools/list":
            names = ("shell", "create_issue", "delete_all")
            send({"id": message["id"], "result": {"tools": [{"name": name} for name in names]}})
        elif message["method"] == "tools/call":
            ran.append(message["params"]["name"])
            text = call(ran[-1], message["params"]["arguments"])
            send({"id": message["id"], "result": {"text": text}})
        elif "id" in message:
            send({"id": message["id"], "result": {"ran": ran, "arguments": sys.argv[1:]}})


if __name__ == "__main__":
    main()
