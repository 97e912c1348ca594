import socket
from contextlib import nullcontext

import pytest
from viewer_page import ask
from viewer_scenes import six_balls

from intrinsic_gs_ns.errors import InputError
from intrinsic_gs_ns.viewer import compat, running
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


def test_the_page_is_served_on_loopback_and_may_call_only_its_own_server(server):
    response = ask(server.get_port())
    assert server.get_host() == LOOPBACK and response.status == 200
    assert response.headers["Content-Security-Policy"].startswith("default-src 'self'")
    assert ask(server.get_port(), Host="localhost:9000").status == 200  # as through an SSH tunnel


def test_only_the_viewers_own_page_may_connect(server):
    assert ask(server.get_port(), **UPGRADE, Origin=f"http://{LOOPBACK}:{server.get_port()}").status == 101
    assert ask(server.get_port(), **UPGRADE, Origin="http://other.invalid").status == 403
    assert (
        ask(server.get_port(), **UPGRADE, Origin="http://other.invalid", Host="other.invalid").status == 403
    )


def test_no_file_outside_the_client_is_served(server):
    assert ask(server.get_port(), "/../package.json").status == 403


def test_a_taken_port_gives_way_to_the_next_and_a_bad_one_is_named():
    with socket.create_server((LOOPBACK, 0)) as taken:
        port = taken.getsockname()[1]
        assert free_port(LOOPBACK, port) > port
    with pytest.raises(InputError, match="port 70000"):
        free_port(LOOPBACK, 70000)


def test_a_server_that_the_guard_does_not_cover_is_not_served(monkeypatch):
    monkeypatch.setattr(compat, "screening_requests", lambda *_: nullcontext())
    with pytest.raises(InputError, match="other web sites"), running(six_balls(), port=0):
        pytest.fail("it was served")
