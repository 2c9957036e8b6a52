from comnsense_ros.core.settings import Settings
from comnsense_ros.core.settings.files import override


def test_correcting_a_trajectory_changes_the_digest_that_replaces_reports(tmp_path):
    poses = tmp_path / "poses.txt"
    settings = override(Settings(), {"recording.trajectory": str(poses)})
    digests = []
    for text in "0 0 0", "1 0 0", "0 0 0":
        poses.write_text(text)
        digests.append(settings.device_digest())
    assert digests[0] == digests[2] != digests[1]
