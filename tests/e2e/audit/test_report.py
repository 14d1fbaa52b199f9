"""`audit report`, on a log that a daemon wrote."""

import html.parser
import re

import pytest

from harness import API, OTHER, SECRET, bearer, free_address, run
from harness.programs.browser import FLAGS
from harness.protocols.queries import datagram_socket, query

PATH = "/<script>alert('\"&amp;')</script>"
LABEL = b"<img src=x>\x1b[2J\xff"
UPLOAD = 1 << 20


@pytest.fixture
def reviewed(keymoat, origin):
    """A stopped daemon whose sandbox has given cause for each finding."""
    responder = free_address()
    keymoat.agent["listen"].append({"dns": responder})
    origin.script("/echo", lambda peer, request: peer.respond(SECRET))
    proxy = keymoat.start(allow=[API, "*"])
    key = bearer(proxy.placeholder())
    assert [proxy.call(f"https://{API}/echo", headers=key).status,
            proxy.call(f"https://{API}/", headers=bearer("not-ours")).status,
            proxy.call(f"https://{OTHER}{PATH}", headers=key).status,
            proxy.call(f"https://{OTHER}/up", "PUT", body=bytes(UPLOAD)).status,
            ] == [200, 403, 200, 200]
    with datagram_socket(responder) as lookups:
        for number in range(20):
            lookups.send(query(b"n%d" % number, LABEL, b"example"))
            lookups.recv(512)
    proxy.records(24)
    proxy.stop()
    return proxy


class Page(html.parser.HTMLParser):
    def __init__(self, source):
        super().__init__()
        self.tags, self.attributes, self.text = set(), set(), ""
        self.feed(source)

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)
        self.attributes.update(name for name, _ in attributes)

    def handle_data(self, data):
        self.text += data


def assert_shows_only_text(source):
    page = Page(source)
    assert "svg" in page.tags and not page.tags & {"script", "img", "link", "iframe"}
    assert not page.attributes & {"src", "href"}
    assert PATH in page.text and "<img" in page.text


def test_findings_and_figures_in_each_form(reviewed):
    report, = reviewed.objects("audit", "report")
    found = {(finding["kind"], finding["host"]) for finding in report["findings"]}
    burst, = (host for kind, host in found if kind == "dns_burst")
    assert found == {
        ("placeholder_misdirected", OTHER), ("secret_scrubbed", API), ("foreign_credential", API),
        ("dns_burst", burst), ("large_upload", OTHER), ("broad_rule", OTHER),
        ("new_host", API), ("new_host", OTHER)}
    assert report["findings"][0]["path"] == PATH
    assert [(row["sandbox"], row["calls"], row["refused"], row["sent"])
            for row in report["sandboxes"]] == [("agent", 24, 21, UPLOAD)]
    assert [(row["secret"], row["calls"]) for row in report["secrets"]] == [("API_KEY", 1)]
    narrowed, = reviewed.objects("audit", "report", "--host", OTHER)
    assert [(row["host"], row["calls"]) for row in narrowed["hosts"]] == [(OTHER, 2)]

    text = reviewed.command("audit", "report").stdout
    assert text.index("Misdirected placeholders") < text.index("API_KEY")
    assert PATH in text and "<img" in text

    file = reviewed.folder / "report.html"
    reviewed.command("audit", "report", "--html", file)
    assert file.stat().st_mode & 0o777 == 0o600
    assert_shows_only_text(file.read_text())
    for output in (text, file.read_text(), reviewed.command("audit", "suggest").stdout):
        assert not re.search("[\0-\x08\x0b-\x1f\x7f-\x9f]", output) and SECRET not in output


@pytest.mark.slow
def test_the_page_in_chromium(reviewed):
    file = reviewed.folder / "report.html"
    reviewed.command("audit", "report", "--html", file)
    page = run(["chromium", *FLAGS, "--dump-dom", file.as_uri()], reviewed.folder).stdout
    assert_shows_only_text(page)


def test_no_log_and_wrong_usage(keymoat):
    report, = keymoat.objects("audit", "report")
    assert (report["calls"], report["findings"]) == (0, [])
    assert "one of" in keymoat.command("audit", "report", "--json", "--html", status=2).stderr
    assert "--top" in keymoat.command("audit", "report", "--top", "0", status=2).stderr
    assert "missing" in keymoat.command("audit", "report", "missing/report", status=1).stderr
