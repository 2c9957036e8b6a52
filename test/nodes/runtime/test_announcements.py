import socket
import struct

from hypothesis import given, settings
from hypothesis import strategies as st

from comnsense_ros.nodes.runtime.announcements import restated

PREFIX = bytes(range(12))


def locator(key, address, port):
    return struct.pack("<HHiI12x", key, 24, 1, port) + socket.inet_aton(address)


def announcement(vendor=b"\x01\x10", writer=b"\x00\x01\x00\xc2"):
    locators = locator(0x32, "10.77.0.1", 40000) + locator(0x33, "239.255.0.1", 7400)
    body = struct.pack("<2xH4x4s4xI", 16, writer, 1) + b"\0\3\0\0" + locators + b"\1\0\0\0"
    stamp = struct.pack("<BBH8x", 0x09, 1, 8)
    return b"RTPS\2\1" + vendor + PREFIX + stamp + struct.pack("<BBH", 0x15, 5, len(body)) + body


def test_only_loopback_is_left_of_the_addresses():
    found = restated(announcement(), 50000)
    assert (found.participant, found.port) == (PREFIX, 40000)
    locators = b"".join(locator(0x32, "127.0.0.1", port) for port in (40000, 50000))
    assert found.on_loopback.endswith(b"\0\3\0\0" + locators + b"\1\0\0\0")


def test_fast_dds_and_other_data_are_left_alone():
    assert restated(announcement(vendor=b"\x01\x0f"), 50000) is None
    assert restated(announcement(writer=b"\0\0\1\2"), 50000) is None


@settings(max_examples=300, derandomize=True, deadline=None)
@given(st.integers(20, 120), st.binary(max_size=6), st.integers(0, 130))
def test_a_damaged_packet_raises_nothing(at, noise, length):
    whole = announcement()
    found = restated((whole[:at] + noise + whole[at + len(noise) :])[:length], 50000)
    assert found is None or found.participant == PREFIX
