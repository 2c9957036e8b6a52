import os
import socket
from pathlib import Path

import pytest

from comnsense_ros.core.errors import ComnsenseError
from comnsense_ros.nodes.runtime.loopback_guard import require_loopback
from comnsense_ros.nodes.runtime.network import (
    LOCAL_PROFILE,
    discovery_ports,
    local_middleware,
    private_domain,
    profile,
    using_profile,
)


def test_parallel_runs_get_domains_of_their_own():
    with private_domain() as first, private_domain() as second:
        assert first != second


def test_fast_dds_3_gets_its_own_names_since_it_drops_a_profile_with_old_ones(
    tmp_path, monkeypatch
):
    (tmp_path / "share" / "fastdds" / "cmake").mkdir(parents=True)
    monkeypatch.setenv("AMENT_PREFIX_PATH", str(tmp_path))
    monkeypatch.setenv("FASTRTPS_DEFAULT_PROFILES_FILE", "open.xml")
    for text in profile(False, 1), LOCAL_PROFILE.with_name("dds_link.xml").read_bytes():
        with using_profile(text):
            given = Path(os.environ["FASTDDS_DEFAULT_PROFILES_FILE"]).read_text()
            assert "FASTRTPS_DEFAULT_PROFILES_FILE" not in os.environ
        assert "<heartbeat_period>" in given
        assert "heartbeatPeriod" not in given and "nackSupression" not in given
    assert "<times>" not in LOCAL_PROFILE.read_text()  # drivers read it under any version


def test_a_node_stops_if_its_middleware_listens_on_another_address():
    with private_domain() as domain:
        port = discovery_ports(domain)[1][0]
        with socket.socket(type=socket.SOCK_DGRAM) as own:
            own.bind(("127.0.0.1", port))
            require_loopback(domain)
        with socket.socket(type=socket.SOCK_DGRAM) as own:
            own.bind(("127.0.0.2", port))
            with pytest.raises(ComnsenseError, match="did not accept the profile"):
                require_loopback(domain)


def test_a_node_stops_if_its_middleware_adds_tcp_on_another_address():
    with private_domain() as domain:
        with socket.create_server(("127.0.0.1", 0)):
            require_loopback(domain)
        with socket.create_server(("127.0.0.2", 0)), pytest.raises(ComnsenseError):
            require_loopback(domain)


def test_easy_mode_does_not_reach_a_local_node(monkeypatch):
    monkeypatch.setenv("ROS2_EASY_MODE", "127.0.0.1")
    assert "ROS2_EASY_MODE" not in local_middleware(os.environ)
