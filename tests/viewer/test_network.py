import http.client
import socket

import pytest
from viewer_scenes import six_balls

from intrinsic_gs_ns.errors import InputError
from intrinsic_gs_ns.viewer import running
from intrinsic_gs_ns.viewer.network import LOOPBACK, free_port

UPGRADE = {
    "Upgrade": "websocket",
    "Connection": "Upgrade",
    "Sec-WebSocket-Key": "AAAAAAAAAAAAAAAAAAAAAA==",
    "Sec-WebSocket-Version": "13",
}


@pytest.fixture(scope="module")
def server():
    with running(six_balls(), port=0) as panel:
        yield panel.server


def ask(server, path="/", **headers):
    connection = http.client.HTTPConnection(LOOPBACK, server.get_port(), timeout=30)
    try:
        connection.request("GET", path, headers=headers)
        return connection.getresponse()
    finally:
        connection.close()


def test_the_page_is_served_on_loopback_and_may_call_only_its_own_server(server):
    response = ask(server)
    assert server.get_host() == LOOPBACK and response.status == 200
    assert response.headers["Content-Security-Policy"].startswith("default-src 'self'")
    assert ask(server, Host="localhost:9000").status == 200  # as through an SSH tunnel


def test_only_the_viewers_own_page_may_connect(server):
    assert ask(server, **UPGRADE, Origin=f"http://{LOOPBACK}:{server.get_port()}").status == 101
    assert ask(server, **UPGRADE, Origin="http://other.invalid").status == 403
    assert ask(server, **UPGRADE, Origin="http://other.invalid", Host="other.invalid").status == 403


def test_no_file_outside_the_client_is_served(server):
    assert ask(server, "/../package.json").status == 403


def test_a_taken_port_gives_way_to_the_next_and_a_bad_one_is_named():
    with socket.create_server((LOOPBACK, 0)) as taken:
        port = taken.getsockname()[1]
        assert free_port(LOOPBACK, port) > port
    with pytest.raises(InputError, match="port 70000"):
        free_port(LOOPBACK, 70000)
