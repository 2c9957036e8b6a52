import numpy as np
from support import bags, box_room
from support.box_room import FOCAL, FRAMES, HEIGHT, WIDTH, read, worst_miss
from support.forms import FORMS

from comnsense_ros.core.model.frames import DepthImage
from comnsense_ros.recordings.messages.cameras import pinhole_rays


def test_each_frame_of_stray_scanner_has_its_own_intrinsics(tmp_path):
    walk = box_room.walk()
    odometry = FORMS["stray_scanner"](walk, tmp_path) / "odometry.csv"
    heading, *rows = odometry.read_text().split("\n")
    lines = [heading + ", fx, fy, cx, cy, distortion_center_x, distortion_center_y"]
    for number, image in enumerate(event for event in walk if isinstance(event, DepthImage)):
        focal = FOCAL * (1 + 0.03 * np.sin(number))
        rays = pinhole_rays(WIDTH, HEIGHT, focal, focal, 15.5, 11.5)
        depth = box_room.depth(image.stamp, rays=rays).depth
        (tmp_path / f"depth/{number:06}.png").write_bytes(bags.png(depth))
        lines.append(f"{rows[number]}, {focal * 60}, {focal * 60}, 959.5, 719.5, , ")
    odometry.write_text("\n".join(lines))
    frames, _ = read(tmp_path)
    assert len(frames) == FRAMES
    assert worst_miss(frames) < 0.01
