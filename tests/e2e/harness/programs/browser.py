"""Headless Chromium, driven over WebDriver."""

import contextlib
import http.client
import json
import os
import shutil
import signal
import subprocess

from harness.system import PATIENCE, clean_environment, free_address, wait_until

TAB, ENTER, ESCAPE, LEFT, DOWN = "\ue004", "\ue007", "\ue00c", "\ue012", "\ue015"
FLAGS = ["--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-sync",
         "--disable-background-networking", "--disable-component-update",
         "--window-size=1440,1000"]
if os.geteuid() == 0:
    FLAGS.append("--no-sandbox")  # Chromium does not start as root without it


class Browser:
    def __init__(self, folder):
        self.address, self.session = free_address(), ""
        self.driver = subprocess.Popen(
            ["chromedriver", "--port=" + self.address.split(":")[1]], start_new_session=True,
            env=clean_environment(folder), stdin=subprocess.DEVNULL, stdout=subprocess.DEVNULL)
        flags = [*FLAGS, f"--user-data-dir={folder}/profile"]
        try:
            wait_until(self._is_ready, "chromedriver to start")
            self.session = "/session/" + self.send("/session", capabilities={"alwaysMatch": {
                "goog:chromeOptions": {"binary": shutil.which("chromium"), "args": flags},
                "goog:loggingPrefs": {"browser": "SEVERE"}}})["sessionId"]
        except BaseException:
            self.close()
            raise

    def _is_ready(self):
        with contextlib.suppress(ConnectionError):
            return self.send("/status", "GET")["ready"]

    def close(self):
        os.killpg(self.driver.pid, signal.SIGKILL)
        self.driver.wait()

    def send(self, path, method="POST", **body):
        with contextlib.closing(
                http.client.HTTPConnection(self.address, timeout=4 * PATIENCE)) as connection:
            connection.request(method, self.session + path,
                               json.dumps(body) if method == "POST" else None)
            response = connection.getresponse()
            value = json.load(response)["value"]
        assert response.status == 200, value
        return value

    def devtools(self, command, **parameters):
        return self.send("/goog/cdp/execute", cmd=command, params=parameters)

    def open(self, url):
        self.send("/url", url=url)

    def evaluate(self, expression, *arguments):
        return self.send("/execute/sync", script=f"return {expression}", args=arguments)

    def texts(self, selector):
        """The text of each match that is shown."""
        return self.evaluate("[...document.querySelectorAll(arguments[0])]"
                             ".filter(e => e.checkVisibility()).map(e => e.textContent)", selector)

    def wait_for(self, selector, count=1):
        wait_until(lambda: len(self.texts(selector)) == count, f"{count} of {selector}")
        return self.texts(selector)

    def click(self, selector):
        found, = self.send("/element", using="css selector", value=selector).values()
        self.send(f"/element/{found}/click")

    def press(self, keys):
        strokes = [{"type": kind, "value": key} for key in keys for kind in ("keyDown", "keyUp")]
        self.send("/actions", actions=[{"type": "key", "id": "keyboard", "actions": strokes}])

    def tab_to(self, selector):
        for _ in range(60):
            self.press(TAB)
            if self.evaluate("document.activeElement.matches(arguments[0])", selector):
                return
        raise AssertionError(f"Tab never reaches {selector}")

    def errors(self):
        """What scripts threw, and what the content policy stopped."""
        return [entry["message"] for entry in self.send("/se/log", type="browser")
                if entry["source"] != "network"]
