from comnsense_ros.core.model.frames import Transform
from comnsense_ros.core.settings.recording import RecordingSettings
from comnsense_ros.recordings.bags.writing import tf_message
from comnsense_ros.recordings.messages.events import Decoder
from comnsense_ros.recordings.messages.kinds import Kind
from comnsense_ros.recordings.messages.serialisation import serialise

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
