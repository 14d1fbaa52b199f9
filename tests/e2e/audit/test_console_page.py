"""The page of `keymoat console`, in Chromium."""

import contextlib

import pytest

from harness import API, OTHER, UNLISTED, bearer, free_address, wait_until
from harness.programs.browser import DOWN, ENTER, ESCAPE, LEFT, Browser
from harness.console import Console
from harness.protocols.queries import datagram_socket, query

pytestmark = pytest.mark.slow

PATH = "/<img/src=x/onerror=alert(1)><script>alert('&amp;')</script>"
LABEL = b"<img src=x>"
CALLS = "#call-list li:not(.is-admin)"


@pytest.fixture(scope="module")
def chromium(tmp_path_factory):
    with contextlib.closing(Browser(tmp_path_factory.mktemp("browser"))) as browser:
        yield browser


@pytest.fixture
def console(keymoat):
    with Console(keymoat) as running:
        yield running


@pytest.fixture
def page(chromium, console):
    chromium.open(console.link)
    chromium.wait_for("#main")
    yield chromium
    assert chromium.errors() == []


def test_only_the_browser_that_spent_the_link_gets_in(page, console):
    assert page.evaluate("location.href") == console.origin + "/"
    assert page.devtools("Storage.getCookies")["cookies"] == []
    for url in (console.origin, console.link):
        page.open("about:blank")
        page.open(url)
        wait_until(lambda: page.texts("#status") == ["No daemon is running"], "the status")

    page.evaluate("localStorage.clear()")
    page.open("about:blank")
    page.open(console.link)
    page.wait_for("#locked")
    assert page.texts("#main") == []


def test_hostile_names_and_paths_stay_text(keymoat, page):
    responder = free_address()
    keymoat.agent["listen"].append({"dns": responder})
    keymoat.start(ask=[f"POST {API}"])
    keymoat.call(f"https://{OTHER}{PATH}", headers=bearer(keymoat.placeholder()))
    keymoat.call(f"https://{UNLISTED}{PATH}")
    with datagram_socket(responder) as lookups:
        lookups.send(query(LABEL, b"example"))
        lookups.recv(512)
    keymoat.tunnel().send_request(PATH, "POST")

    assert PATH in page.wait_for("#held .target")[0]
    lookup, flagged, refused = sorted(page.wait_for(f"{CALLS} .target", 3))
    assert "<img" in lookup and PATH in refused and PATH in flagged
    assert PATH in page.wait_for(".high .case")[0]
    assert any("<img" in host for host in page.texts("#map-hosts .node"))
    page.click(f"{CALLS}:not(.is-refused) .call")
    assert PATH in page.texts(".record dd")
    assert page.evaluate("document.querySelectorAll('main img, main script').length") == 0
    assert page.evaluate("import('/dom.js').then(dom => dom.element('p', '', arguments[0]))"
                         ".then(made => made.textContent)", "a\u202eb\x1b") == r"a\u{202e}b\u{1b}"

    assert page.evaluate("(async () => { document.body.innerHTML = '<b>' })()"
                         ".catch(error => error.name)") == "TypeError"
    assert all("Trusted" in error for error in page.errors())


def test_filters_and_copying_by_keyboard(keymoat, page):
    keymoat.start()
    for url in (f"{API}/one", f"{OTHER}/two", f"{UNLISTED}/three"):
        keymoat.call(f"https://{url}")
    page.wait_for(CALLS, 3)
    assert page.texts("#figures dd")[:3] == ["3", "1", "3"]
    page.tab_to("#timeline")
    page.press(LEFT * 96)
    assert "refused" in page.texts("#timeline-reading")[0]

    page.press("/get /two")
    assert page.texts(f"{CALLS} .target") == [f"GET{OTHER}/two"]
    page.press(ESCAPE)
    page.tab_to(f"#map-hosts [data-key='{API}']")
    page.press(ENTER)
    assert page.texts(f"{CALLS} .target") == [f"GET{API}/one"]
    page.press(ESCAPE)
    page.tab_to("#verdicts input")
    page.press(DOWN)
    assert page.texts(f"{CALLS} .target") == [f"GET{UNLISTED}/three"]

    page.send("/permissions", descriptor={"name": "clipboard-read"}, state="granted")
    page.press("jc")
    copied = wait_until(lambda: page.evaluate("navigator.clipboard.readText()"), "the copy")
    assert copied == f"GET {UNLISTED}/three"

    page.press(ENTER)
    assert "not_allowed" in page.texts(".record dd")
    keymoat.call(f"https://{UNLISTED}/four")
    wait_until(lambda: page.texts("#pause") == ["Resume · 1 new"], "the call to wait")
    assert len(page.texts(CALLS)) == 1
    page.press("p")
    assert (len(page.texts(CALLS)), page.texts(".record")) == (2, [])
    assert "/three" in page.evaluate("document.activeElement.textContent")


def test_approving_and_refusing_held_calls(keymoat, page, console, origin):
    client = keymoat.start(ask=[f"POST {API}/risky/**"]).tunnel()
    page.evaluate("new MutationObserver(() => document.querySelector('.approve')?.click())"
                  ".observe(document.getElementById('held-list'), {childList: true})")
    client.send_request("/risky/1", "POST")
    # That click came the moment the button appeared, and so did not count.
    page.wait_for("#held li:not(.moved, .decided)")
    assert (page.evaluate("document.title"), origin.requests) == ("(1) keymoat", [])
    page.tab_to(".approve")
    page.press(ENTER)
    assert client.read_response().status == 200
    assert keymoat.record(path="/risky/1")["approved_by"]
    page.wait_for("#held", 0)

    client.send_request("/risky/2?all=true", "POST", body="<img src=x>\n\x1b")
    page.wait_for("#held li")
    assert page.texts("#held .target")[0].endswith("/risky/2?all=true")
    assert page.evaluate("document.querySelector('#held .body').innerText").split() == [
        "<img", "src=x>", "\\u{1b}"]
    page.click(".refuse")
    keymoat.assert_refused(client.read_response(), 403, "not_approved")
    assert origin.targets == ["/risky/1"]

    console.stop()
    wait_until(lambda: page.texts("#status") == ["The console has stopped"], "the page to say so")
