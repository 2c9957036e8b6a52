from comnsense_ros.recordings.messages.kinds import Kind
from comnsense_ros.recordings.messages.sensor_types import store_with
from comnsense_ros.recordings.messages.serialisation import ros2_types


def test_each_kind_has_the_fields_that_ros_gives_it():
    for kind in Kind:
        ours, theirs = store_with(kind.type_name), ros2_types()
        assert ours.hash_rihs01(kind.type_name) == theirs.hash_rihs01(kind.type_name)
