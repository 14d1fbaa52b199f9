"""A running `keymoat console`."""

import http.client
import json
import select
import subprocess
from urllib.parse import urlsplit

from .daemon import SANITIZER_REPORT
from .system import PATIENCE, clean_environment, wait_until


class Console:
    def __init__(self, keymoat, *arguments):
        keymoat.write_config()
        self.process = subprocess.Popen(
            [keymoat.program, "console", "-c", keymoat.path, *arguments], cwd=keymoat.folder,
            env=clean_environment(keymoat.folder) | keymoat.environment, text=True,
            stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, stderr=subprocess.PIPE)
        select.select([self.process.stdout], [], [], PATIENCE)
        self.link = self.process.stdout.readline().strip()
        assert self.link, self.process.stderr.read()
        self.address, self.token = urlsplit(self.link).netloc, urlsplit(self.link).fragment
        self.origin = f"http://{self.address}"
        self.key = None

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.stop()

    def stop(self):
        if self.process.returncode is None:
            self.process.terminate()
            _, errors = self.process.communicate(timeout=PATIENCE)
            assert self.process.returncode == 0 and not SANITIZER_REPORT.search(errors), errors

    def request(self, method, path, bearer=None, body=None, **changes):
        """Sends a request as the page would. `changes` override headers, and None omits one."""
        fields = {"Host": self.address, "Origin": self.origin,
                  "Authorization": f"Bearer {bearer or self.key}"} | changes
        connection = http.client.HTTPConnection(self.address, timeout=PATIENCE)
        connection.request(method, path, body,
                           {name: value for name, value in fields.items() if value is not None})
        with connection.getresponse() as response:
            response.body = response.read()
        return response

    def ask(self, method, path, bearer=None, status=200):
        response = self.request(method, path, bearer)
        assert response.status == status, response.body
        return json.loads(response.body)

    def enter(self):
        self.key = self.ask("POST", "/api/session", self.token)["key"]
        return self

    def news(self, condition=lambda news: True, after=0):
        def ready():
            news = self.ask("GET", f"/api/news?after={after}")
            return "percent" not in news and condition(news) and news

        return wait_until(ready, "the console to have the news")
