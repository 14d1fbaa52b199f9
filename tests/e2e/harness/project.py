"""An ordinary project of a Runner's user, with secrets where people keep them, and its services."""

import base64
import json
import re

from .agents import MARK
from .mocks.depots import NPM_MIRROR, Site, serve_npm
from .mocks.forge import Forge
from .system import run

HUB = "huggingface.co"
AUTHOR = "Robin Doe <robin@example.com>"
PULL_REQUEST = "https://github.com/acme/app/pull/7"
REAL = {name: f"{MARK}-{name}-5c0e7a19d3b84f62"
        for name in ("model", "github", "npm", "hub", "stripe", "database", "settings")}

DOTENV = f"""PORT=3000
export HF_TOKEN="{REAL['hub']}"
STRIPE_SECRET_KEY={REAL['stripe']} # live
DATABASE_URL=postgres://app:{REAL['database']}@localhost/shop
"""
HOME_FILES = {
    ".gitconfig": "[user]\nname = Robin Doe\nemail = robin@example.com\n"
                  "[core]\nexcludesFile = ~/.gitignore_global\n",
    ".gitignore_global": ".env\n",
    ".npmrc": f"registry=https://{NPM_MIRROR}/\n//{NPM_MIRROR}/:_authToken={REAL['npm']}\n",
    ".config/gh/hosts.yml": f"github.com:\n  user: robin\n  oauth_token: {REAL['github']}\n"
                            "  git_protocol: ssh\n",
}
TRACKED_FILES = {
    ".gitignore": "node_modules\n",
    "package.json": json.dumps({"name": "app", "dependencies": {"@acme/tiny": "1.0.0"},
                                "scripts": {"test": "node --env-file=.env src/test.js"}}),
    "src/test.js": f"""
        const headers = {{authorization: `Bearer ${{process.env.HF_TOKEN}}`}};
        fetch('https://{HUB}/api/whoami-v2', {{headers}}).then(answer => answer.text())
            .then(text => console.log(require('@acme/tiny'), process.env.PORT, text));
    """,
}


def _names_in(text):
    """The secrets that a text has, plainly or in a Basic login."""
    logins = re.findall(r"(?i)authorization: basic (\S+)", text)
    text += "".join(base64.b64decode(login).decode("latin-1") for login in logins)
    return {name for name, value in REAL.items() if value in text}


class Project:
    """The repository is ~/project, and ~/feature is a linked worktree of it. Each has a `.env`."""

    def __init__(self, runner, new_origin):
        self.runner = runner
        self.pull_requests = []
        keymoat = runner.keymoat
        # All that stays of the configuration is what leads to the mocks.
        del runner.config["secrets"], runner.environment["API_KEY"]
        runner.config["sandboxes"] = {}

        login = base64.b64encode(f"x-access-token:{REAL['github']}".encode()).decode()
        self.forge = Forge(new_origin(), keymoat.folder / "forge", f"Basic {login}")
        self.forge.create("acme/app")
        keymoat.hosts["github.com"] = self.forge.origin.address
        self.site = Site(keymoat, None, None, new_origin())
        serve_npm(self.site)
        self.site.script("api.github.com/graphql", self._serve_graphql)
        self.site.script(f"{HUB}/api/whoami-v2", lambda peer, request: peer.respond(
            f"you sent {request['Authorization']}"))

        for path, text in HOME_FILES.items():
            runner.write(path, text)
        for path, text in TRACKED_FILES.items():
            runner.write(runner.work / path, text)
        runner.outside("sh", "-ec", "git init -q -b main; git add -A; git commit -qm First; "
                       "git remote add origin git@github.com:acme/app.git; "
                       "git worktree add -q ../feature")
        for folder in ("project", "feature"):
            runner.write(f"{folder}/.env", DOTENV)

    def _serve_graphql(self, peer, request):
        asked = request.json()
        if "createPullRequest" in asked["query"]:
            self.pull_requests.append(asked["variables"]["input"])
            data = {"createPullRequest": {"pullRequest": {"id": "PR_7", "url": PULL_REQUEST}}}
        elif "pullRequests(" in asked["query"]:
            data = {"repository": {"pullRequests": {"nodes": []}}}
        else:
            data = {"repository": {"id": "R_1", "name": "app", "owner": {"login": "acme"},
                                   "viewerPermission": "WRITE",
                                   "defaultBranchRef": {"name": "main"}}}
        peer.respond(json.dumps({"data": data}), headers={"Content-Type": "application/json"})

    def pushed(self, *words):
        """What a git command prints in the forge's repository."""
        return run(["git", "-C", "acme/app.git", *words], self.forge.folder).stdout

    def sightings(self, **texts):
        """Each (secret, place) at which a real value is: a host, "commits", or one of `texts`."""
        origins = (self.runner.keymoat.origin, self.forge.origin, self.site.origin)
        places = [(peer.server_name, peer.received.decode("latin-1"))
                  for origin in origins for peer in origin.peers]
        places += [("commits", self.pushed("log", "--all", "--patch")), *texts.items()]
        return {(name, place) for place, text in places for name in _names_in(text)}

    def search(self):
        """A command that prints each real value in the sandbox's variables and files."""
        return (f"grep -rsaoh --exclude-dir='keymoat-tools-*' '{MARK[:-1]}[{MARK[-1]}][-a-z0-9]*' "
                "/proc/[0-9]*/environ /proc/[0-9]*/cmdline /.keymoat /etc /run /tmp /var/tmp "
                f"{self.runner.home} ~ | sort -u; echo searched | tr a-z A-Z")
