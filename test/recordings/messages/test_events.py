from hypothesis import given, settings
from hypothesis import strategies as st

from comnsense_ros.core.model.frames import Transform
from comnsense_ros.core.settings.recording import RecordingSettings
from comnsense_ros.recordings.bags.writing import tf_message
from comnsense_ros.recordings.messages.events import Decoder
from comnsense_ros.recordings.messages.kinds import Kind
from comnsense_ros.recordings.messages.serialisation import ros2_types, serialise

MOUNT = Transform(5.0, "base_link", "laser", (0.1, 0.0, 0.3), (0.0, 0.0, 0.0, 1.0), static=True)


def test_an_unusable_message_is_counted_and_the_next_is_decoded():
    decoder, data = Decoder(RecordingSettings()), serialise(tf_message([MOUNT]))
    assert decoder.feed("/tf_static", Kind.TF_STATIC, data[:20]) == []
    assert decoder.feed("/tf_static", Kind.TF_STATIC, data) == [MOUNT]
    assert decoder.skipped == {"/tf_static": 1}
    assert "not a valid" in decoder.faults["/tf_static"]


def test_tf_that_comes_one_transform_at_a_time_gives_the_same_events():
    decoder = Decoder(RecordingSettings(), split_tf=True)
    (single,) = tf_message([MOUNT]).transforms
    assert decoder.feed("/tf_static", Kind.TF_STATIC, serialise(single)) == [MOUNT]


NAMES = st.text("aé_1", min_size=1, max_size=9)
NUMBERS = st.floats(-1e6, 1e6)
TRANSFORMS = st.builds(
    Transform,
    st.integers(0, 2**31 - 1).map(float),
    NAMES,
    NAMES,
    st.tuples(*[NUMBERS] * 3),
    st.tuples(*[NUMBERS] * 4),
)


@settings(deadline=None, derandomize=True, max_examples=50)
@given(st.lists(TRANSFORMS, min_size=1, max_size=4), st.booleans(), st.integers(1, 60))
def test_tf_in_either_byte_order_is_read_whole_or_not_at_all(transforms, is_little, lost):
    message, decoder = tf_message(transforms), Decoder(RecordingSettings())
    data = bytes(ros2_types().serialize_cdr(message, Kind.TF.value, little_endian=is_little))
    assert decoder.feed("/tf", Kind.TF, data) == transforms
    assert decoder.feed("/tf", Kind.TF, data[:-lost]) == []
