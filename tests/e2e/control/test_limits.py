"""Each limit, just under it, at it and over it."""

import pytest

from harness import API, SECRET, wait_until

KIB = 1024
around = pytest.mark.parametrize("excess", [-1, 0, 1])


def padded(start, size, end="\r\n\r\n"):
    return start + "a" * (size - len(start) - len(end)) + end


def assert_limit(proxy, raw, excess, status):
    response = proxy.tunnel().exchange(raw)
    if excess > 0:
        proxy.assert_refused(response, status, "too_large")
        proxy.assert_only_control_arrives()
    else:
        assert response.status == 200
        assert proxy.origin.received == raw.encode()


@around
def test_the_size_of_a_request_head(proxy, excess):
    raw = padded(f"GET / HTTP/1.1\r\nHost: {API}\r\nX-Pad: ", 64 * KIB + excess)
    assert_limit(proxy, raw, excess, 431)


@pytest.mark.parametrize("size, excess, status", [(64 * KIB, 0, 200), (65 * KIB, 1, 414)])
def test_the_size_of_a_request_line(proxy, size, excess, status):
    assert_limit(proxy, padded("GET /", size, f" HTTP/1.1\r\nHost: {API}\r\n\r\n"), excess, status)


@around
def test_the_number_of_fields(proxy, excess):
    fields = "".join(f"X-{number}: 1\r\n" for number in range(199 + excess))
    assert_limit(proxy, f"GET / HTTP/1.1\r\nHost: {API}\r\n{fields}\r\n", excess, 431)


def test_a_head_without_end_is_refused_at_once(proxy):
    response = proxy.open().exchange(padded(f"CONNECT {API}:443 HTTP/1.1\r\nX: ", 65 * KIB, ""))
    proxy.assert_refused(response, 431, "too_large")


@around
def test_the_size_of_a_response_head(proxy, origin, excess):
    raw = padded("HTTP/1.1 200 OK\r\nContent-Length: 0\r\nX-Pad: ", 256 * KIB + excess)
    origin.answer("/", raw)
    response = proxy.call(f"https://{API}/")
    if excess > 0:
        proxy.assert_refused(response, 502, "origin_malformed")
    else:
        assert raw.endswith(f"X-Pad: {response['X-Pad']}\r\n\r\n")


@around
def test_the_size_of_a_configuration(keymoat, excess):
    keymoat.write_config()
    keymoat.path.write_text(padded(keymoat.path.read_text() + "\n#", 16 * KIB * KIB + excess, "\n"))
    result = keymoat.command("check", status=2 if excess > 0 else 0)
    assert ("limit" in result.stderr) == (excess > 0)


def test_the_depth_of_a_configuration(keymoat):
    keymoat.write_config()
    keymoat.path.write_text("sandboxes: " + "[" * 100000)
    assert "32" in keymoat.command("check", status=2).stderr.replace(str(keymoat.path), "")


@pytest.fixture
def limited(keymoat):
    keymoat.config["workers"] = 2
    keymoat.agent["limits"] = {"connections": 20}
    return keymoat


def test_connections_are_counted_exactly_across_workers(limited, origin):
    neighbour = limited.add_sandbox("neighbour", allow=[API])
    limited.start()
    clients = [limited.open() for _ in range(30)]
    for client in clients:
        client.send_request(f"http://{API}/")
    responses = {client: client.read_response() for client in clients}
    served = [client for client in clients if responses[client].status == 200]
    assert len(served) == len(origin.requests) == 20
    for client in set(clients) - set(served):
        limited.assert_refused(responses[client], 429, "over_budget")
        assert int(responses[client]["Retry-After"]) > 0
        client.close()
    limited.assert_serves(address=neighbour)

    served[0].close()
    limited.wait_for_connections(19)
    limited.tunnel()
    limited.assert_refused(limited.call(f"https://{API}/"), 429, "over_budget")


def test_a_dead_workers_connections_leave_the_count(limited):
    limited.start()
    for _ in range(20):
        limited.tunnel()
    for worker in limited.workers():
        limited.kill_worker(worker)
    limited.wait_for_connections(0)
    assert {limited.tunnel().request("/").status for _ in range(20)} == {200}


def test_a_worker_out_of_descriptors_recovers(keymoat):
    keymoat.start(wrapper=["prlimit", "--nofile=128:128"])
    clients = [keymoat.open() for _ in range(200)]
    for client in clients:
        client.send("CONNECT ")
    wait_until(lambda: keymoat.status()["sandboxes"][0]["connections"] > 30, "connections")
    for client in clients:
        client.close()
    keymoat.wait_for_connections(0)
    wait_until(lambda: keymoat.call(f"http://{API}/").status == 200, "recovery")


@pytest.mark.parametrize("excess", [0, 1])
def test_the_number_of_swaps(keymoat, origin, excess):
    names = [f"X-Key-{number}" for number in range(8 + excess)]
    keymoat.config["secrets"]["API_KEY"]["in"] = [f"header:{name}" for name in names]
    headers = dict.fromkeys(names, keymoat.start().placeholder())
    response = keymoat.call(f"https://{API}/", headers=headers)
    if excess:
        keymoat.assert_refused(response, 413, "too_large")
        keymoat.assert_only_control_arrives()
    else:
        assert [origin.requests[0][name] for name in names] == [SECRET] * 8
