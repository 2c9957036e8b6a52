"""One depth walk, recorded again in the many forms that people bring.

Each form takes the events of a walk with one moving and one static transform, and a folder, and
gives the path to map.
"""

import random
from dataclasses import replace

import numpy as np
import zstandard
from mcap.writer import CompressionType
from support import bags
from support.bags import rows_of, write_mcap, write_ros1, write_sqlite
from support.box_room import OPTICAL, Y_UP, matrix_of, register, rigid, sensor_points, transform

from comnsense_ros.core.frames import Cloud, DepthImage, Transform
from comnsense_ros.recordings.writing import header

FORMS = {}
IMAGE = "/camera/depth/image_raw"
FAR = (650_000.0, 5_400_000.0, 300.0)
SHIFTS = {"far_from_the_origin": FAR, "floor_at_any_height": (0, 0, -37.5)}
"""Where a form moves the world to."""


def form(function):
    FORMS[function.__name__] = function
    return function


def row_form(function):
    FORMS[function.__name__] = lambda e, folder: write_mcap(folder / "walk.mcap", function(e))
    return function


def event_form(function):
    FORMS[function.__name__] = lambda e, folder: write_mcap(
        folder / "walk.mcap", rows_of(function(e))
    )
    return function


def is_moving(event):
    return isinstance(event, Transform) and not event.static


def mount_of(events):
    return next(event for event in events if isinstance(event, Transform) and event.static)


def in_world(events, world):
    return [
        transform(e.stamp, e.parent, e.child, world @ matrix_of(e)) if is_moving(e) else e
        for e in events
    ]


def with_images(events, convert, topic=IMAGE):
    images = (event for event in events if isinstance(event, DepthImage))
    return [
        (time, topic, convert(message.header, next(images)))
        if name == IMAGE
        else (time, name, message)
        for time, name, message in rows_of(events)
    ]


def metres(image):
    return np.where(image.depth > 0, image.depth * image.scale, np.nan).astype(np.float32)


def xyz(points, kind=np.float32):
    return {axis: values.astype(kind) for axis, values in zip("xyz", points.T, strict=True)}


def optical_poses(events):
    """Each image with its camera's pose."""
    return [(frame.reading, frame.pose) for frame in register(events)[0]]


# Containers


@form
def clean(events, folder):
    return write_mcap(folder / "walk.mcap", rows_of(events))


@form
def mcap_with_lz4_and_any_name(events, folder):
    return write_mcap(folder / "größe #1 ?.dat", rows_of(events), compression=CompressionType.LZ4)


@form
def mcap_without_chunks(events, folder):
    return write_mcap(folder / "walk.mcap", rows_of(events), use_chunking=False)


@form
def mcap_with_the_ros1_profile(events, folder):
    return write_mcap(folder / "walk.mcap", rows_of(events), ros1=True)


@form
def split_in_twelve_with_statics_in_the_first(events, folder):
    rows = rows_of(events)
    for part in range(12):
        write_mcap(
            folder / f"walk_{part}.mcap",
            rows[part * len(rows) // 12 : (part + 1) * len(rows) // 12],
        )
    return folder


@form
def mcap_compressed_as_a_file(events, folder):
    plain = clean(events, folder)
    (folder / "walk.mcap.zstd").write_bytes(zstandard.compress(plain.read_bytes()))
    return folder


@form
def sqlite_given_as_its_metadata(events, folder):
    return write_sqlite(folder / "walk", rows_of(events)) / "metadata.yaml"


@form
def sqlite_without_metadata(events, folder):
    bag = write_sqlite(folder / "walk", rows_of(events))
    (bag / "metadata.yaml").unlink()
    return next(bag.iterdir()).rename(folder / "50% of a walk?.db3")


@form
def sqlite_with_compressed_messages(events, folder):
    return write_sqlite(folder / "walk", rows_of(events), "MESSAGE")


@form
def sqlite_with_compressed_files(events, folder):
    return write_sqlite(folder / "walk", rows_of(events), "FILE")


for _method in (None, "BZ2", "LZ4"):
    FORMS[f"ros1_{_method}".lower()] = lambda events, folder, method=_method: write_ros1(
        folder / "walk.bag", rows_of(events), method
    )


# Sensors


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


# Poses


@event_form
def tf_chain_at_three_rates(events):
    start, chained = events[0].stamp, []
    next_correction = start

    def correction(stamp):
        return rigid((3 + 0.01 * (stamp - start), -2, 0), z=40)

    for event in events:
        if not is_moving(event):
            chained.append(event)
            continue
        if event.stamp >= next_correction:
            next_correction += 0.95
            chained.append(transform(event.stamp, "map", "odom", correction(event.stamp)))
        inner = np.linalg.inv(correction(event.stamp)) @ matrix_of(event)
        chained.append(transform(event.stamp, "odom", event.child, inner))
    return chained


@event_form
def map_frame_that_appears_late(events):
    correction, late = rigid((3, -2, 0), z=40), events[len(events) // 2].stamp
    chained = [
        replace(e, parent="odom") if is_moving(e) else e
        for e in in_world(events, np.linalg.inv(correction))
    ]
    return sorted([*chained, transform(late, "map", "odom", correction)], key=lambda e: e.stamp)


@row_form
def tf_five_seconds_late(events):
    rows = [(time + 5 * (topic == "/tf"), topic, m) for time, topic, m in rows_of(events)]
    return sorted(rows, key=lambda row: row[0])


@row_form
def all_tf_after_the_data(events):
    rows = rows_of(events)
    late = [(rows[-1][0] + 1, topic, m) for _, topic, m in rows if topic.startswith("/tf")]
    return [row for row in rows if not row[1].startswith("/tf")] + late[1:] + late[:1]


@row_form
def namespaces_and_leading_slashes(events):
    renamed = [
        replace(e, parent=f"/r1/{e.parent}", child=f"r1/{e.child}")
        if isinstance(e, Transform)
        else replace(e, frame_id=f"/r1/{e.frame_id}")
        for e in events
    ]
    return [(time, f"/r1{topic}", message) for time, topic, message in rows_of(renamed)]


@event_form
def mount_repeated_on_tf(events):
    mount = replace(mount_of(events), static=False)
    repeats = [replace(mount, stamp=e.stamp + 1) for e in events[1::100]]
    return sorted([e for e in events if e is not mount_of(events)] + repeats, key=lambda e: e.stamp)


def _pose_topic(kind):
    def rows(events):
        poses = [e for e in events if is_moving(e)]
        topic = [
            (e.stamp, "/pose", bags.pose_message(kind, header(e.stamp, "map"), e)) for e in poses
        ]
        goal = (
            poses[0].stamp,
            "/goal_pose",
            bags.pose_message("PoseStamped", header(poses[0].stamp, "map"), poses[-1]),
        )
        others = rows_of(e for e in events if not is_moving(e))
        return sorted([*others, *topic, goal], key=lambda row: row[0])

    rows.__name__ = kind
    return row_form(rows)


for _kind in ("Odometry", "PoseStamped", "PoseWithCovarianceStamped"):
    _pose_topic(_kind)


@row_form
def stamps_off_the_bags_clock(events):
    return [(time + 86_400, topic, message) for time, topic, message in rows_of(events)]


@row_form
def sensor_on_its_own_clock(events):
    return [
        (
            time,
            topic,
            m
            if topic.startswith("/tf")
            else replace(m, header=header(time - events[0].stamp + 5, m.header.frame_id)),
        )
        for time, topic, m in rows_of(events)
    ]


@row_form
def sensor_without_stamps(events):
    return [
        (
            time,
            topic,
            m if topic.startswith("/tf") else replace(m, header=header(0, m.header.frame_id)),
        )
        for time, topic, m in rows_of(events)
    ]


@row_form
def stamps_repeated_and_out_of_order(events):
    rows, chance = rows_of(events), random.Random(1)
    rows = [(time + chance.uniform(0, 0.9), *rest) for time, *rest in rows + rows[::7]]
    return sorted(rows, key=lambda row: row[0])


@event_form
def one_pose_a_million_metres_away(events):
    stray = [event for event in events if is_moving(event)][42]
    return [replace(e, translation=(1e6, 0.0, 0.0)) if e is stray else e for e in events]


@event_form
def y_up(events):
    return in_world(events, Y_UP)


@event_form
def y_up_with_arkit_camera_axes(events):
    mount = mount_of(events)
    flipped = transform(
        mount.stamp, mount.parent, mount.child, matrix_of(mount) @ rigid(x=180), True
    )
    return [flipped if e is mount else e for e in in_world(events, Y_UP)]


@event_form
def no_optical_rotation(events):
    mount = mount_of(events)
    bare = transform(mount.stamp, mount.parent, mount.child, matrix_of(mount) @ OPTICAL.T, True)
    return [bare if e is mount else e for e in events]


@event_form
def slight_tilt(events):
    return in_world(events, rigid(x=2.5, y=-1.5))


@event_form
def floor_at_any_height(events):
    return in_world(events, rigid(SHIFTS["floor_at_any_height"]))


@event_form
def far_from_the_origin(events):
    return in_world(events, rigid(FAR))


# Without a bag


def _pose_cells(pose):
    moved = transform(0, "", "", pose)
    return [f"{value:.6f}" for value in (*moved.translation, *moved.rotation)]


@form
def stray_scanner(events, folder):
    lines = ["timestamp, frame, x, y, z, qx, qy, qz, qw, fx, fy, cx, cy, dx, dy"]
    for name in ("depth", "confidence"):
        (folder / name).mkdir(parents=True)
    for number, (image, pose) in enumerate(optical_poses(events)):
        depth, confidence = image.depth.copy(), np.full(image.depth.shape, 2, np.uint8)
        depth[0], confidence[0] = 400, 0
        (folder / f"depth/{number:06}.png").write_bytes(bags.png(depth))
        (folder / f"confidence/{number:06}.png").write_bytes(bags.png(confidence))
        cells = [str(image.stamp), f"{number:06}", *_pose_cells(Y_UP @ pose)]
        lines.append(", ".join(cells) + ", 1, 1, 1, 1, , ")
    (folder / "odometry.csv").write_text("\n".join(lines))
    focal = 1920 / depth.shape[1] / (image.rays[0, 1, 0] - image.rays[0, 0, 0])
    (folder / "camera_matrix.csv").write_text(f"{focal}, 0.0, 959.5\n0.0, {focal}, 719.5\n0, 0, 1")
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
