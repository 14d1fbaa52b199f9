"""What `log` selects, what it spares itself, and how it looks on a terminal."""

import json
import os
import pty
import re
import select
import subprocess
import time
from datetime import datetime, timezone

from harness import API, PATIENCE, UNLISTED, wait_until
from harness.system import clean_environment


def paths(keymoat, *options):
    return [record["path"] for record in keymoat.objects("log", "--sandbox", "agent", *options)]


def test_since_reads_only_what_was_written_since(keymoat):
    keymoat.start().assert_serves(f"https://{API}/old")
    keymoat.stop()
    keymoat.start().assert_serves(f"https://{API}/early")
    finish = keymoat.begin_download()
    wait_until(lambda: keymoat.objects("audit", "verify")[-1]["unsealed"] == 0, "the seals")
    moment = datetime.now(timezone.utc).isoformat()
    finish()
    keymoat.assert_serves(f"https://{API}/late")
    keymoat.stop()
    assert paths(keymoat, "--until", moment) == ["/old", "/early", "/held"]
    assert keymoat.record(path="/held")["ended"] == "complete"

    # A damaged line is warned of if it is read.
    for log in (keymoat.state / "audit").glob("*.jsonl"):
        log.write_bytes(re.sub(rb'"(/old|/early)"', rb"'\1'", log.read_bytes()))
    assert keymoat.command("log").stderr.count("damaged") == 2
    assert keymoat.command("log", "--since", moment).stderr == ""
    assert paths(keymoat, "--since", moment) == ["/late"]

    ancient = keymoat.state / "audit" / "20010101T000000.000000Z-worker-000000000000.jsonl"
    ancient.write_text('{"type":"header","version":99}\n')
    os.utime(ancient, (time.time() - 3600,) * 2)
    assert "version 99" in keymoat.command("log", "--since", "2h", status=1).stderr
    assert paths(keymoat, "--since", "30m") == ["/held", "/late"]


def test_following_loses_nothing_to_rotation(keymoat):
    keymoat.config["audit"] = {"max_size": "256KiB"}
    keymoat.start()
    command = [keymoat.program, "log", "-f", "--json", "--sandbox", "agent", "-c", keymoat.path]
    with subprocess.Popen(command, env=clean_environment(keymoat.folder), stdout=subprocess.PIPE,
                          bufsize=0) as follower:
        def expect(path):
            assert select.select([follower.stdout], [], [], PATIENCE)[0]
            record = json.loads(follower.stdout.readline())
            assert (record["path"], record["ended"]) == (path, "complete")

        def has_rotated_twice():
            path = f"/{time.monotonic_ns()}{'x' * 8000}"
            keymoat.assert_serves(f"https://{API}{path}")
            expect(path)
            return len(list(keymoat.state.glob("audit/*-worker-*.jsonl"))) > 2

        try:
            finish = keymoat.begin_download()
            wait_until(has_rotated_twice, "two rotations")
            finish()
            expect("/held")
        finally:
            follower.terminate()
    first = keymoat.log()[0]
    assert (first["path"], first["ended"]) == ("/held", "complete")


def test_a_sandbox_is_selected_however_its_lines_are_spelled(keymoat):
    folder = keymoat.state / "audit"
    folder.mkdir(parents=True)
    spellings = ['"sandbox":"agent"', '"sandbox":"agent2"', '"sandbox":"\\u0061gent"',
                 '"sandbox": "agent"', '"kind":"http","sandbox":"agent"', '"sandbox": "other"']
    (folder / "a.jsonl").write_text("".join(
        '{"type":"begin","id":"%d","time":"2020-01-01T00:00:00.000Z",%s,"verdict":"allow",'
        '"path":"/%d"}\n' % (number, text, number) for number, text in enumerate(spellings)))
    assert paths(keymoat) == ["/0", "/2", "/3", "/4"]


def test_labels_select(keymoat):
    folder = keymoat.state / "audit"
    folder.mkdir(parents=True)
    (folder / "a.jsonl").write_text("".join(
        '{"type":"begin","id":"%d","time":"2020-01-01T00:00:00.000Z","sandbox":"agent",'
        '"labels":{%s},"verdict":"allow","path":"/%d"}\n' % (number, labels, number)
        for number, labels in enumerate(['', '"a":"1"', '"a":"1","b":"x=\\"y"', '"a":"12"'])))
    assert paths(keymoat, "--label", "a=1") == ["/1", "/2"]
    assert paths(keymoat, "--label", "a=1", "--label", 'b=x="y') == ["/2"]
    for options, complaint in [(["--label", "a"], "KEY=VALUE"), (["--color", "red"], "auto"),
                               (["--until", "2020-02-30"], "or a time"),
                               (["--since", "1h", "--until", "2h"], "earlier")]:
        assert complaint in keymoat.command("log", *options, status=2).stderr


def on_terminal(keymoat, *options, **variables):
    outer, inner = pty.openpty()
    with open(outer, "rb", buffering=0) as screen, open(inner, "wb") as terminal:
        subprocess.run([keymoat.program, "log", "--denied", "-c", keymoat.path, *options],
                       env=clean_environment(keymoat.folder) | {"TERM": "xterm"} | variables,
                       stdout=terminal, timeout=PATIENCE, check=True)
        return screen.readline().decode().replace("\r\n", "\n")


def test_colour_is_for_terminals(proxy):
    proxy.call(f"http://{UNLISTED}/\x1b[31m\xc2\x9b")
    proxy.record()
    plain = proxy.command("log", "--denied").stdout
    coloured = on_terminal(proxy)
    assert "\x1b" not in plain and "\x1b[0;31mdeny" in coloured
    assert re.sub(r"\x1b\[0[0-9;]*m", "", coloured) == plain
    assert on_terminal(proxy, NO_COLOR="1") == on_terminal(proxy, "--color=never") == plain
    assert proxy.command("log", "--denied", "--color=always").stdout == coloured


def test_a_long_read_shows_progress_on_a_terminal(keymoat):
    """Progress is looked at every 16,384 lines, and between two looks a full pipe holds log up."""
    folder = keymoat.state / "audit"
    folder.mkdir(parents=True)
    (folder / "a.jsonl").write_text("".join(
        '{"type":"whole","id":"1","time":"2020-01-01T00:00:00.000Z","verdict":"%s","path":"%s",'
        '"ended":"complete"}\n' % (("deny", "/" * (2 << 20)) if number == 20000 else ("allow", "/"))
        for number in range(33000)))
    keymoat.write_config()
    outer, inner = pty.openpty()
    with open(outer, "rb", buffering=0) as screen, open(inner, "wb") as terminal:
        with subprocess.Popen([keymoat.program, "log", "--denied", "-c", keymoat.path],
                              env=clean_environment(keymoat.folder), stdout=subprocess.PIPE,
                              stderr=terminal) as log:
            log.stdout.read(1)
            time.sleep(0.3)  # a quicker read shows none
            assert b"%" not in log.stdout.read()
        terminal.write(b"\n")
        terminal.flush()
        assert screen.readline() == b"\x1b[Kreading: 99%\r\x1b[K\r\n"
