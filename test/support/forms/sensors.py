"""Forms that differ in their sensors."""

from dataclasses import replace

import numpy as np
from support import bags
from support.bags import rows_of, write_mcap
from support.box_room import sensor_points
from support.forms.common import (
    FORMS,
    IMAGE,
    event_form,
    metres,
    optical_poses,
    row_form,
    with_images,
    xyz,
)

from comnsense_ros.core.model.frames import Cloud, DepthImage, Transform


@row_form
def mono16_padded_and_big_endian(events):
    return with_images(events, lambda head, i: bags.image(head, i.depth, "mono16", 6, True))


@row_form
def floats_with_nan_and_infinities(events):
    def convert(head, image):
        pixels = metres(image)
        pixels[0, :3] = np.nan, np.inf, -np.inf
        return bags.image(head, pixels, "32FC1", 4)

    return with_images(events, convert)


@row_form
def millimetres_in_floats(events):
    return with_images(events, lambda head, i: bags.image(head, metres(i) * 1000, "32FC1"))


for _codec in ("png", "rvl"):
    for _name, _pixels in ("16_bit", lambda image: image.depth), ("inverse", metres):
        FORMS[f"{_codec}_{_name}"] = lambda events, folder, codec=_codec, pixels=_pixels: (
            write_mcap(
                folder / "walk.mcap",
                with_images(
                    events,
                    lambda h, i: bags.compressed_depth(h, pixels(i), codec),
                    f"{IMAGE}/compressedDepth",
                ),
            )
        )


@row_form
def odd_clouds(events):
    def convert(head, image):
        columns = xyz(sensor_points(image), np.float64)
        columns["x"][:2] = np.nan
        columns = {"ring": np.ones(image.depth.size, np.uint16), **dict(reversed(columns.items()))}
        return bags.cloud(head, columns, True, 3, len(image.depth), 5)

    return [row for row in with_images(events, convert, "/points") if "info" not in row[1]]


@event_form
def clouds_already_in_the_world(events):
    clouds = []
    for image, pose in optical_poses(events):
        points = sensor_points(image)
        points = points[points.any(axis=1)] @ pose[:3, :3].T + pose[:3, 3]
        clouds.append(Cloud(image.stamp, "map", points.astype(np.float32)))
    poses = [event for event in events if isinstance(event, Transform)]
    return sorted(poses + clouds, key=lambda event: event.stamp)


@row_form
def every_topic_of_a_camera(events):
    rows = []
    images = (event for event in events if isinstance(event, DepthImage))
    for time, topic, message in rows_of(events):
        if topic.endswith("camera_info"):
            rows.append(
                (
                    time,
                    "/camera/color/camera_info",
                    replace(message, k=message.k * 2, p=message.p * 2),
                )
            )
        if topic == IMAGE:
            image, head = next(images), message.header
            wrong = bags.image(head, image.depth // 2, "mono16")
            rows.append((time, "/camera/color/image_raw", replace(wrong, encoding="yuv422")))
            rows.append((time, "/camera/ir/image_raw", wrong))
            rows.append((time, "/camera/depth/points", bags.cloud(head, xyz(sensor_points(image)))))
            rows.append(
                (time, f"{IMAGE}/compressedDepth", bags.compressed_depth(head, image.depth))
            )
        rows.append((time, topic, message))
    return rows


@row_form
def camera_info_once_and_last(events):
    rows = rows_of(events)
    info = next(row for row in rows if "info" in row[1])
    return [*(row for row in rows if "info" not in row[1]), (rows[-1][0], *info[1:])]
