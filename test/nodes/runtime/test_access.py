import os
from unittest import mock

import pytest

from comnsense_ros.nodes.runtime.access import LinkKind, access_of
from comnsense_ros.nodes.runtime.graph import ROLES
from comnsense_ros.nodes.runtime.network import LOCAL_PROFILE

CYCLONE = {"RMW_IMPLEMENTATION": "rmw_cyclonedds_cpp"}
BESIDE_SENSORS_OR_RVIZ = {"wall_extractor", "quality_assessor", "view_relay"}
OWN_SET_UPS = [
    {"FASTRTPS_DEFAULT_PROFILES_FILE": __file__},
    {"ROS_DISCOVERY_SERVER": "192.0.2.10"},
    {"ROS2_EASY_MODE": "127.0.0.1"},
    CYCLONE | {"CYCLONEDDS_URI": "vpn.xml"},
    {"RMW_IMPLEMENTATION": "rmw_zenoh_cpp"},
]


def accesses(environment, network=False, remote_topics=False, replay=False):
    with mock.patch.dict(os.environ, environment, clear=True):
        flags = network, remote_topics, replay
        return {name: access_of(role, *flags) for name, role in ROLES.items()}


def opened(found):
    return {name for name, access in found.items() if access.is_open}


@pytest.mark.parametrize("environment", [{}, CYCLONE, *OWN_SET_UPS])
def test_by_default_nothing_is_open_whatever_the_environment_says(environment):
    assert not any(one.is_open or one.link for one in accesses(environment).values())


@pytest.mark.parametrize(
    "environment", [{}, CYCLONE, {"FASTRTPS_DEFAULT_PROFILES_FILE": str(LOCAL_PROFILE)}]
)
def test_a_network_opens_the_server_and_gives_a_device_only_the_link(environment):
    found = accesses(environment, network=True)
    assert opened(found) == ROLES.keys() - {*BESIDE_SENSORS_OR_RVIZ, "bag_replayer"}
    assert found["wall_extractor"].link is found["map_aggregator"].link is LinkKind.THIN


@pytest.mark.parametrize("environment", OWN_SET_UPS)
def test_no_link_goes_round_a_set_up_of_the_users_own(environment):
    found = accesses(environment, network=True)
    assert opened(found) == ROLES.keys() - {"bag_replayer"}
    assert not any(one.link or one.only_answers for one in found.values())


@pytest.mark.parametrize("environment", OWN_SET_UPS)
@pytest.mark.parametrize("flags", [(True, False), (False, True), (True, True)])
def test_a_replayed_device_keeps_its_replayers_middleware(environment, flags):
    found = accesses(environment, *flags, replay=True)
    assert not opened(found) & {"wall_extractor", "quality_assessor", "bag_replayer"}
    assert found["wall_extractor"].link is LinkKind.USERS
    assert found["wall_extractor"].environment == environment


@pytest.mark.parametrize("environment", [CYCLONE, *OWN_SET_UPS])
def test_remote_topics_keep_a_way_to_a_default_server(environment):
    device = accesses(environment, remote_topics=True)["wall_extractor"]
    assert device.is_open and device.link is LinkKind.LOOPBACK


def test_remote_topics_open_neither_the_server_nor_the_replayed_points():
    assert opened(accesses({}, remote_topics=True)) == BESIDE_SENSORS_OR_RVIZ


@pytest.mark.parametrize("flags", [(False, False), (True, False), (True, True)])
def test_advice_names_the_middleware_and_an_argument(flags):
    access = accesses(CYCLONE, *flags)["wall_extractor"]
    assert "rmw_cyclonedds_cpp" in access.driver_advice
    assert "rmw_" in access.server_advice and "network:=true" in access.server_advice
    assert access.is_open or "remote_topics:=true" in access.driver_advice
