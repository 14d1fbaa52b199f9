"""The fixtures. harness/__init__.py shows how a test uses them."""

import contextlib
import os
import resource
import signal
import socket

import pytest

pytest.register_assert_rewrite("harness")

from harness import Authority, Keymoat, NameServer, Origin, free_address, is_isolated  # noqa: E402
from harness.protocols.raw import DATABASE, RawOrigin  # noqa: E402
from harness.runner import Runner  # noqa: E402
from harness.machines.network import Network  # noqa: E402


def pytest_configure():
    if not is_isolated():
        raise pytest.UsageError("these tests need a network of their own: use tests/e2e/run")
    if not os.access(os.environ.get("KEYMOAT", ""), os.X_OK):
        raise pytest.UsageError("$KEYMOAT must name the program to test: build it with tests/build")
    # A shell's & and nohup leave these ignored, which every program under test would inherit.
    for number in (signal.SIGHUP, signal.SIGINT, signal.SIGQUIT):
        if signal.getsignal(number) == signal.SIG_IGN:
            signal.signal(number, signal.SIG_DFL)
    _, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (hard, hard))


@pytest.fixture(scope="session")
def authority(tmp_path_factory):
    """The CA of the origins, which keymoat trusts through upstream.ca."""
    return Authority(tmp_path_factory.mktemp("ca"))


@pytest.fixture
def new_origin(authority):
    """Makes further origins, with Origin's arguments."""
    made = []

    def make(authority=authority, kind=Origin, **options):
        made.append(kind(authority, **options))
        return made[-1]

    yield make
    assert [fault for origin in made for fault in origin.stop()] == []


@pytest.fixture
def origin(request, new_origin):
    """Serves API, OTHER and UNLISTED. An indirect parameter gives it another class."""
    return new_origin(kind=getattr(request, "param", Origin))


@pytest.fixture
def black_hole():
    """`black_hole(host)` gives a port there that ignores connections: its queue is full."""
    with contextlib.ExitStack() as sockets:
        def make(host):
            family = socket.AF_INET6 if ":" in host else socket.AF_INET
            address = (host, int(free_address().split(":")[1]))
            sockets.enter_context(socket.create_server(address, family=family, backlog=0))
            sockets.enter_context(socket.create_connection(address))
            return address[1]

        yield make


@pytest.fixture
def dns():
    """The only resolver that keymoat is given."""
    server = NameServer()
    yield server
    server.stop()


@pytest.fixture
def keymoat(tmp_path_factory, origin, dns):
    """An installation that has not been started, so that a test can change its configuration."""
    # A short name keeps the paths of Unix sockets within their 107 bytes.
    installation = Keymoat(tmp_path_factory.mktemp("k"), origin, dns)
    yield installation
    installation.finish()


@pytest.fixture
def proxy(keymoat):
    """A daemon that runs with the usual configuration."""
    return keymoat.start()


@pytest.fixture
def database(keymoat):
    """A raw server that the usual sandbox may reach as tcp://DATABASE:5432."""
    with RawOrigin() as server:
        keymoat.hosts[DATABASE] = server.address
        keymoat.agent["allow"].append(f"tcp://{DATABASE}:5432")
        yield server


@pytest.fixture
def new_runner(keymoat):
    """`new_runner("user")` or `new_runner("root")`."""
    with contextlib.ExitStack() as endings:
        def make(user):
            made = Runner(keymoat, user)
            endings.callback(made.finish)
            return made

        yield make


@pytest.fixture
def runner(new_runner):
    """`keymoat run` for an unprivileged user."""
    return new_runner("user")


@pytest.fixture(params=["user", "root"])
def each_runner(request, new_runner):
    return new_runner(request.param)


@pytest.fixture
def network(tmp_path_factory):
    """Moves the test to a host of its own. Ask for it before the fixtures that belong there."""
    with contextlib.closing(Network(tmp_path_factory.mktemp("n"))) as made, made.host.entered():
        yield made
