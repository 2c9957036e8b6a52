"""Forms that differ in their poses."""

import random
from dataclasses import replace

import numpy as np
from support import bags
from support.bags import rows_of
from support.box_room import OPTICAL, Y_UP, matrix_of, rigid, transform
from support.forms.common import (
    FAR,
    SHIFTS,
    event_form,
    in_world,
    is_moving,
    mount_of,
    row_form,
)

from comnsense_ros.core.model.frames import Transform
from comnsense_ros.recordings.bags.writing import header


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
