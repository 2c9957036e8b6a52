import numpy as np
import pytest
from support import box_room
from support.box_room import FRAMES, read, world_points, worst_miss
from support.forms import FORMS, SHIFTS

from comnsense_ros.core.settings.recording import RecordingSettings
from comnsense_ros.recordings import open_recording

NOTES = {
    "millimetres_in_floats": "millimetres in a float image",
    "every_topic_of_a_camera": "using /camera/depth/image_raw, not ",
    "sensor_on_its_own_clock": "off the poses' clock",
    "sensor_without_stamps": "no usable stamps",
    "y_up": "has y up",
    "y_up_with_arkit_camera_axes": "as ARKit and ARCore give them",
    "no_optical_rotation": "lack the optical rotation",
    "slight_tilt": "tilted by 2.9 degrees",
    "tum_rgbd": "assuming a Kinect",
}


@pytest.fixture(scope="module")
def walk():
    return box_room.walk()


def snapshot(folder):
    return {file: file.read_bytes() for file in folder.rglob("*") if file.is_file()}


@pytest.mark.parametrize("name", FORMS)
def test_each_form_puts_every_point_on_the_room(name, walk, tmp_path):
    path = FORMS[name](walk, tmp_path)
    before = snapshot(tmp_path)
    frames, notes = read(path)
    assert len(frames) == FRAMES
    assert len(world_points(frames)) > 0.95 * FRAMES * box_room.WIDTH * box_room.HEIGHT
    assert worst_miss(frames, SHIFTS.get(name, 0)) < 0.01
    assert np.all(np.diff([frame.reading.stamp for frame in frames]) > 0)
    assert {frame.epoch for frame in frames} == {0}
    assert NOTES.get(name, "") in notes
    assert snapshot(tmp_path) == before


def test_a_clean_bag_needs_no_note(walk, tmp_path):
    assert read(FORMS["clean"](walk, tmp_path))[1] == ""


def test_identity_follows_the_content(walk, tmp_path):
    def identity(name, events):
        return open_recording(FORMS[name](events, tmp_path), RecordingSettings()).id

    assert identity("clean", walk) == identity("mcap_with_lz4_and_any_name", walk)
    assert identity("clean", walk) != identity("clean", walk[:-1])
    assert identity("clean", walk) != identity("slight_tilt", walk)
