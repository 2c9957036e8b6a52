"""Forms that differ in their folders."""

import numpy as np
from support import bags
from support.box_room import Y_UP, matrix_of, transform
from support.forms.common import (
    form,
    is_moving,
    mount_of,
    optical_poses,
)

from comnsense_ros.core.model.frames import DepthImage
from comnsense_ros.recordings.messages.depth_images import png_pixels


def _pose_cells(pose):
    moved = transform(0, "", "", pose)
    return [f"{value:.6f}" for value in (*moved.translation, *moved.rotation)]


@form
def stray_scanner(events, folder):
    lines = ["timestamp, frame, x, y, z, qx, qy, qz, qw"]
    for name in ("depth", "confidence"):
        (folder / name).mkdir(parents=True)
    for number, (image, pose) in enumerate(optical_poses(events)):
        depth, confidence = image.depth.copy(), np.full(image.depth.shape, 2, np.uint8)
        depth[0], confidence[0] = 400, 0
        (folder / f"depth/{number:06}.png").write_bytes(bags.png(depth))
        (folder / f"confidence/{number:06}.png").write_bytes(bags.png(confidence))
        cells = [str(image.stamp), f"{number:06}", *_pose_cells(Y_UP @ pose)]
        lines.append(", ".join(cells))
    (folder / "odometry.csv").write_text("\n".join(lines))
    focal = 1920 / depth.shape[1] / (image.rays[0, 1, 0] - image.rays[0, 0, 0])
    (folder / "camera_matrix.csv").write_text(f"{focal}, 0.0, 959.5\n0.0, {focal}, 719.5\n0, 0, 1")
    return folder


@form
def early_stray_scanner(events, folder):
    """Its depths are arrays, and its odometry has neither stamps nor frame numbers."""
    stray_scanner(events, folder)
    for image in (folder / "depth").iterdir():
        np.save(image.with_suffix(".npy"), png_pixels(image.read_bytes()))
        image.unlink()
    rows = (line.split(", ")[2:9] for line in (folder / "odometry.csv").read_text().split("\n"))
    (folder / "odometry.csv").write_text("\n".join(map(", ".join, rows)))
    return folder


@form
def tum_rgbd(events, folder):
    """For a camera with a Kinect's field of view."""
    (folder / "depth").mkdir(parents=True)
    mount, images, poses = matrix_of(mount_of(events)), ["# depth maps"], ["# ground truth"]
    for event in events:
        if is_moving(event):
            poses.append(" ".join([f"{event.stamp:.4f}", *_pose_cells(matrix_of(event) @ mount)]))
        elif isinstance(event, DepthImage):
            name = f"depth/{event.stamp:.6f}.png"
            (folder / name).write_bytes(bags.png(event.depth * 5))
            images.append(f"{event.stamp:.6f} {name}")
    (folder / "depth.txt").write_text("\n".join(images))
    (folder / "groundtruth.txt").write_text("\n".join(poses))
    return folder
