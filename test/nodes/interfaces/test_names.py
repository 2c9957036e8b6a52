from hypothesis import given
from hypothesis import strategies as st
from rclpy.validate_full_topic_name import validate_full_topic_name

from comnsense_ros.nodes.interfaces import names


@given(st.text(), st.text())
def test_any_device_name_gives_a_valid_topic_of_its_own(first, second):
    validate_full_topic_name(names.join("a", names.acknowledgements_of(first)))
    assert (names.token(first) == names.token(second)) == (first == second)


def test_plain_names_stay_and_look_alikes_stay_apart():
    assert names.token("device_1") == "device_1"
    assert len({names.token(name) for name in ("a_b", "a b", "a-b", "a__b", "a/b")}) == 5
