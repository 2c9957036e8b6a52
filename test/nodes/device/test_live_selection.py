"""Stock stacks' topics, heard without DDS."""

from collections import Counter
from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest
from support import bags, box_room
from support.box_room import CAMERA, LIDAR, START, base_at, rigid, transform

from comnsense_ros.core.model.frames import Cloud
from comnsense_ros.core.settings.recording import RecordingSettings
from comnsense_ros.nodes.device import live_selection
from comnsense_ros.nodes.device.live_selection import SILENT_TICKS, TICK, LiveSelection
from comnsense_ros.nodes.device.live_topics import offered_topics
from comnsense_ros.recordings.bags.writing import header, tf_message
from comnsense_ros.recordings.messages.kinds import Kind, Sample
from comnsense_ros.recordings.messages.serialisation import serialise

MOUNTS = {
    "laser": LIDAR,
    "lidar": LIDAR,
    "rear": rigid((-0.5, 0, 0.2), z=180),
    "depth": CAMERA,
    "rgb": rigid((0, 0.03, 0)) @ CAMERA,
}
TICKS = 12


def messages_of(reading):
    return [message for _, _, message in bags.rows_of([reading])]


def sensor(make, frame):
    return lambda stamp: messages_of(make(stamp, MOUNTS[frame], frame))[-1]


def info(frame):
    return lambda stamp: messages_of(box_room.depth(stamp, MOUNTS[frame], frame))[0]


def colour(encoding):
    return lambda stamp: bags.image(header(stamp, "rgb"), np.ones((24, 96), np.uint8), encoding)


def registered(make, frame="map"):
    def message(stamp):
        pose = base_at(stamp) @ LIDAR
        points = make(stamp).points @ pose[:3, :3].T + pose[:3, 3]
        return messages_of(Cloud(stamp, frame, points.astype(np.float32)))[-1]

    return message


def depth_cloud(stamp):
    points = box_room.sensor_points(box_room.depth(stamp)).astype(np.float32)
    return messages_of(Cloud(stamp, "depth", points))[-1]


def odometry(frame):
    def message(stamp):
        moved = transform(stamp, frame, "base_link", base_at(stamp))
        return bags.pose_message("Odometry", header(stamp, frame), moved)

    return message


def mounts(stamp):
    return tf_message([transform(stamp, "base_link", *mount, True) for mount in MOUNTS.items()])


def moving(stamp):
    return tf_message([transform(stamp, "map", "base_link", base_at(stamp))])


SCAN, CLOUD = sensor(box_room.sweep, "laser"), sensor(box_room.lidar, "lidar")
TF = {"/tf_static": mounts, "/tf": moving}


class Robot:
    def __init__(self, topics, /, **settings):
        self.topics, self.used, self.notes, self.stamp = topics, Counter(), [], START
        self._settings = RecordingSettings(**settings)
        self.selection = LiveSelection(
            self._settings, 1e7, lambda sample: self.used.update([sample.topic]), self.notes.append
        )

    def run(self, ticks=TICKS, silent=()):
        types = {topic: make(START).__msgtype__ for topic, make in self.topics.items()}
        for _ in range(ticks):
            self.stamp += TICK
            self.selection.tick()
            self.wanted = self.selection.wanted(offered_topics(types, "/", {}, self._settings, str))
            for topic, kind in self.wanted.items():
                if topic not in silent:
                    data = serialise(self.topics[topic](self.stamp))
                    self.selection.hear(Sample(topic, kind, data))
        return self

    @property
    def frames(self):
        return {topic: n for topic, n in self.used.items() if self._is_range(topic)}

    def _is_range(self, topic):
        return self.topics[topic](START).__msgtype__ in {k.type_name for k in Kind if k.is_range}


REAR = sensor(box_room.sweep, "rear")
DEPTH = sensor(box_room.depth, "depth")
STACKS = {
    "two lasers": ({"/scan_front": SCAN, "/scan_rear": REAR}, {}),
    "one namespace": (
        {"/sensors/lidar/scan": SCAN, "/sensors/camera/depth/image": DEPTH},
        {"/sensors/camera/depth/camera_info": info("depth"), "/sensors/lidar/scan_filtered": SCAN},
    ),
    "FAST-LIO": (
        {"/cloud_registered": registered(box_room.lidar)},
        {"/cloud_effected": CLOUD, "/Laser_map": registered(box_room.lidar)},
    ),
    "OAK": (
        {"/oak/stereo/image_raw": DEPTH},
        {
            "/oak/stereo/camera_info": info("depth"),
            "/oak/rgb/image_raw": colour("bgr8"),
            "/oak/left/image_raw": colour("mono8"),
        },
    ),
    "Cartographer": ({"/scan": SCAN}, {"/scan_matched_points2": registered(box_room.sweep)}),
    "Azure Kinect": (
        {"/depth/image_raw": DEPTH},
        {
            "/depth/camera_info": info("depth"),
            "/depth_to_rgb/image_raw": sensor(box_room.depth, "rgb"),
            "/depth_to_rgb/camera_info": info("rgb"),
            "/rgb_to_depth/image_raw": colour("bgra8"),
            "/ir/image_raw": DEPTH,
            "/points2": depth_cloud,
        },
    ),
    "KISS-ICP": (
        {"/velodyne_points": CLOUD},
        {
            "/kiss/frame": CLOUD,
            "/kiss/keypoints": CLOUD,
            "/kiss/local_map": registered(box_room.lidar),
        },
    ),
    "Nav2": ({"/scan": SCAN}, {"/local_costmap/voxel_marked_cloud": registered(box_room.lidar)}),
}


@pytest.mark.parametrize("stack", STACKS)
def test_each_sensor_is_used_once_and_from_its_first_frame(stack):
    used, others = STACKS[stack]
    robot = Robot(others | used | TF).run(silent={"/cloud_effected"})
    assert robot.frames == dict.fromkeys(used, TICKS)
    listened_to = {topic for topic, kind in robot.wanted.items() if kind.is_range}
    assert listened_to - {"/cloud_effected"} == set(used)


def test_a_topic_that_falls_silent_is_replaced_until_it_returns():
    used, others = STACKS["Azure Kinect"]
    robot = Robot(others | used | TF).run()
    robot.run(3 * SILENT_TICKS, silent={"/depth/image_raw", "/depth_to_rgb/image_raw"})
    assert robot.selection.ranges == ["/points2"]
    assert robot.frames["/points2"]
    assert robot.run().selection.ranges == ["/depth/image_raw"]
    assert robot.frames["/depth/image_raw"] == 2 * TICKS


def test_a_pause_of_everything_loses_no_frame():
    robot = Robot({"/scan": SCAN, "/scan_filtered": SCAN} | TF).run()
    robot.run(5 * SILENT_TICKS, silent=robot.topics).run()
    assert robot.frames == {"/scan": 2 * TICKS}


def test_late_mounts_bring_in_the_second_laser():
    robot = Robot({"/scan_front": SCAN, "/scan_rear": REAR} | TF).run(silent={"/tf_static"})
    assert len(robot.frames) == 1
    assert len(robot.run().frames) == 2


def test_a_camera_without_poses_still_reaches_the_device_which_names_the_lack():
    assert Robot({"/depth/image": DEPTH}).run().frames == {"/depth/image": TICKS}


def test_poses_in_the_map_beat_odometry_and_none_is_lost():
    poses = {"/odom": odometry("odom"), "/slam/odometry": odometry("map")}
    robot = Robot({"/scan": SCAN, "/tf_static": mounts} | poses).run()
    assert (robot.used["/odom"], robot.used["/slam/odometry"]) == (0, TICKS)


def test_named_topics_are_all_used_at_once():
    robot = Robot({"/a": SCAN, "/b": SCAN, "/c": REAR} | TF, topics="/a,/b").run(1)
    assert robot.frames == {"/a": 1, "/b": 1}


def test_a_broken_topic_does_not_displace_a_sound_one():
    def broken(stamp):
        return replace(CLOUD(stamp), width=10**6)

    robot = Robot({"/points": broken, "/scan": SCAN} | TF).run()
    assert robot.frames == {"/scan": TICKS}
    assert any(line.startswith("not using /points") for line in robot.notes)


def test_a_map_is_listened_to_until_range_data_comes():
    types = {"/map": Kind.MAP.type_name, "/scan": Kind.SCAN.type_name}
    offer = offered_topics(types, "/", {}, RecordingSettings(), str)
    robot = Robot({"/scan": SCAN} | TF)
    assert "/map" in robot.run(silent={"/scan"}).selection.wanted(offer)
    assert "/map" not in robot.run().selection.wanted(offer)


def test_late_ticks_cost_no_frames_of_a_topic_on_trial(monkeypatch):
    sweep, used = serialise(SCAN(START)), []
    selection = LiveSelection(RecordingSettings(), 15.5 * len(sweep), used.append, print)
    for number in range(40):  # at 10 Hz, with no tick at all
        monkeypatch.setattr(
            live_selection, "time", SimpleNamespace(monotonic=lambda n=number: n / 10)
        )
        selection.hear(Sample("/scan", Kind.SCAN, sweep))
    assert len(used) == 40
