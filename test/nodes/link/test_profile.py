import socket
from xml.etree import ElementTree

from hypothesis import given
from hypothesis import strategies as st

from comnsense_ros.nodes.link.profile import End, link_profile, server_port
from comnsense_ros.nodes.runtime.network import LOOPBACK, discovery_ports, private_domain


def called(profile):
    locators = ElementTree.fromstring(profile).findall(".//{*}initialPeersList//{*}udpv4")
    return [(one.findtext("{*}address"), int(one.findtext("{*}port"))) for one in locators]


@given(st.integers(0, 232), st.text("ab/_1"))
def test_a_server_listens_in_the_documented_range_where_no_ordinary_node_calls(domain, building):
    port = server_port(domain, building)
    assert 7400 <= port - 250 * domain <= 7649
    assert port not in discovery_ports(domain)[1]


def test_a_device_with_peers_calls_only_their_one_port():
    profile = link_profile(End("/north", False, ["192.0.2.10"]), 0, print)
    assert called(profile) == [("192.0.2.10", server_port(0, "/north"))]
    assert b"Multicast" not in profile


def test_a_peer_that_is_no_address_is_named_and_left_out():
    warnings = []
    profile = link_profile(End("/", False, ["<a>..</a>", "192.0.2.10"]), 0, warnings.append)
    assert [address for address, _ in called(profile)] == ["192.0.2.10"]
    assert "<a>..</a>" in warnings[0]


def test_a_server_says_when_its_port_is_taken():
    warnings = []
    with private_domain() as domain, socket.socket(type=socket.SOCK_DGRAM) as other:
        other.bind((LOOPBACK, server_port(domain, "/")))
        link_profile(End("/", True), domain, warnings.append)
    assert "is in use" in warnings[0]
