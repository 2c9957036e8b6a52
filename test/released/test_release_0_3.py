"""What release 0.3.0 stored.

`comnsense extract rosbags/device_2 --name Zoë` wrote 0.3.0/walk.comnsense. Never write it again.
"""

from pathlib import Path

from comnsense_ros.survey import map_recordings

RELEASED = Path(__file__).with_name("0.3.0")


def test_the_file_of_reports_opens_whole():
    outcome = map_recordings(RELEASED / "walk.comnsense")
    (device,) = outcome.devices
    assert (device.name, device.frames, len(outcome.scans)) == ("Zoë", 511, 6)
    assert outcome.plan.surveyed == ("2023-11-14",) * 2
    assert sum(room.status == "measured" for room in outcome.plan.levels[0].rooms) >= 5
