"""Which links lead from a sensor to the world. One rule serves bags and live input."""

from __future__ import annotations

import math
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from comnsense_ros.core.frame_names import (
    TRACKED_WORLD,
    UNNAMED_BODY,
    body_among,
    is_body,
    is_map,
    is_odometry,
    is_world,
)
from comnsense_ros.core.geometry import Floats
from comnsense_ros.core.model.frames import Cloud, Reading, Transform
from comnsense_ros.core.settings.recording import RecordingSettings

MAX_FRAMES = 5000
_MOST_RIVALS = 8
_LEAST_TRAVEL, _JOINT_PLAY = 1.0, 0.05  # m
_GLOBES = ("earth", "ecef", "utm")
_SENSOR_WORDS = ("lidar", "laser", "velodyne", "livox", "os_sensor", "depth", "optical", "camera")


class Link(NamedTuple):
    parent: str
    child: str
    static: bool = False
    from_topic: bool = False

    @classmethod
    def of(cls, transform: Transform) -> Link:
        return cls(transform.parent, transform.child, transform.static, transform.from_topic)


Step = tuple[Link, bool]
"""A link, and whether it is walked from parent to child."""


@dataclass(frozen=True)
class Route:
    steps: tuple[Step, ...]
    """From the sensor outwards."""
    world: str
    mount: Link | None = None
    """The step that no message describes, and the `mount` setting does."""
    is_posed: bool = True
    """False if it does not follow the device's motion, which must then be tracked."""


class FrameGraph:
    def __init__(self, settings: RecordingSettings) -> None:
        self._settings = settings
        self._world = settings.world_frame.lstrip("/")
        self._body = settings.body_frame.lstrip("/")
        self.tf: dict[str, Link] = {}
        """By child."""
        self.rivals: dict[str, list[Link]] = {}
        """By child, its moving links to other parents, which hold while its own is silent."""
        self.topics: list[Link] = []
        self.travelling: set[Link] = set()
        """These links are no joints, by `has_travelled`."""
        self._sensors: dict[str, bool] = {}
        """The frames of readings, and whether each gives clouds, which may be registered."""

    def meet(self, reading: Reading) -> None:
        self._sensors[reading.frame_id] = isinstance(reading, Cloud)

    def add(self, link: Link) -> bool:
        """Say whether the link is taken as a new one. The latest static parent wins, as in tf2."""
        if link.from_topic:
            if link in self.topics or len(self.topics) >= MAX_FRAMES:
                return False
            self.topics.append(link)
            return True
        known = self.tf.get(link.child)
        if known == link or len(self.tf) >= MAX_FRAMES or link.child in self.lineage(link.parent):
            return False
        if known is None or _displaces(link, known):
            self.tf[link.child] = link
            return True
        if link.static or known.static:
            return False
        rivals = self.rivals.setdefault(link.child, [])
        if link in rivals or len(rivals) >= _MOST_RIVALS:
            return False
        rivals.append(link)
        return True

    def adopt(self, rival: Link) -> bool:
        """Give a frame another of its parents, unless that would close a loop."""
        if rival.child in self.lineage(rival.parent):
            return False
        rivals = self.rivals[rival.child]
        rivals[rivals.index(rival)], self.tf[rival.child] = self.tf[rival.child], rival
        return True

    def lineage(self, frame: str) -> list[str]:
        frames = [frame]
        while link := self.tf.get(frames[-1]):
            frames.append(link.parent)
        return frames

    def path(self, source: str, target: str) -> list[Step] | None:
        up, down = self.lineage(source), self.lineage(target)
        if up[-1] != down[-1]:
            return None
        shared = set(up) & set(down)
        return [(self.tf[frame], False) for frame in up if frame not in shared] + [
            (self.tf[frame], True) for frame in reversed(down) if frame not in shared
        ]

    def is_fixed(self, frame: str) -> bool:
        """Whether points given in `frame` are already registered."""
        if frame == self._world or is_world(frame):
            return True
        below = [link for link in self._moving_links() if link.parent == frame]
        return frame not in self.tf and not is_body(frame) and not all(map(self._may_hang, below))

    def viewpoint(self) -> str | None:
        """The frame most likely to have seen a cloud that is already registered."""
        body = self._moving_body()
        if body is None or self._body:
            return body
        mounted = [f for f in self.tf if body == UNNAMED_BODY or body in self.lineage(f)]
        named = (frame for word in _SENSOR_WORDS for frame in mounted if word in frame.lower())
        return next(named, body)

    def route(self, sensor: str) -> Route | None:
        direct = self._joined_route(sensor)
        if not self._settings.mount_pose or (direct and not _guesses_body(direct)):
            return direct
        body, top = self._moving_body(), self.lineage(sensor)[-1]
        rest = None if body is None else self._joined_route(body)
        if body is None or rest is None or is_body(top):
            return direct
        mount = Link(body, top, static=True)
        steps = (*(self.path(sensor, top) or ()), (mount, False), *rest.steps)
        return replace(rest, steps=steps, mount=mount)

    def unposed_route(self, sensor: str) -> Route | None:
        """The way to the top of the sensor's own frames, unless a setting asks for poses."""
        if self._world or self._settings.pose_topic or self.is_fixed(sensor):
            return None
        top = self.lineage(sensor)[-1]
        steps, mount = tuple(self.path(sensor, top) or ()), None
        if self._settings.mount_pose and not is_body(top):
            mount = Link(UNNAMED_BODY, top, static=True)
            steps += ((mount, False),)
        return Route(steps, TRACKED_WORLD, mount, is_posed=False)

    @property
    def has_motion(self) -> bool:
        return self._moving_body() is not None

    def lack(self, sensor: str) -> str:
        """Why `sensor` has no route, and the way out."""
        body, top = self._moving_body(), self.lineage(sensor)[-1]
        frames = {frame for link in (*self.tf.values(), *self.topics) for frame in link[:2]}
        if body is None or is_body(top):
            return (
                f"no poses for the frame {sensor!r}: record /tf with a moving transform from "
                "map or odom, or an Odometry or PoseStamped topic"
            )
        if self._world and self._world not in frames:
            return f"no frame is called {self._world!r}; choose another --world-frame"
        return (
            f"no transform joins the sensor's frame {top!r} to the moving frame {body!r}: "
            "record /tf_static too, or give --mount x,y,z,roll,pitch,yaw"
        )

    def _moving_links(self) -> list[Link]:
        """A world that hangs below the device is listed as its parent."""
        links = [link for link in (*self.tf.values(), *self.topics) if not link.static]
        return [
            link._replace(parent=link.child, child=link.parent) if self._hangs(link) else link
            for link in links
        ]

    def _hangs(self, link: Link) -> bool:
        """Whether the link's child is a world that is published below the device."""
        return self._may_hang(link) and (is_world(link.child) or self.travelling == {link})

    def _may_hang(self, link: Link) -> bool:
        """A sensor is fixed to such a link's parent, and nothing else moves in its child."""
        if link.static or link.from_topic or is_world(link.parent):
            return False
        is_named = is_world(link.child)
        if is_named and _is_device(link.parent):
            return True
        if not any(self._are_rigid(sensor, link.parent) for sensor in self._sensors):
            return False
        others = [m for m in (*self.tf.values(), *self.topics) if not m.static and m != link]
        if is_named:
            inside = (m.child for m in others if m.child and link.child in self.lineage(m.parent))
            return all(self._are_rigid(frame, link.parent) for frame in inside)
        # With no name to go by, it must be the only thing that could pose the sensor.
        top = self.lineage(link.parent)[-1]
        may_be_registered = self._sensors.get(top) and not _is_device(top)
        if self.topics or is_world(top) or may_be_registered or _is_device(link.child):
            return False
        return self._are_rigid(link.parent, top) and not any(
            link.child in self.lineage(sensor) for sensor in self._sensors
        )

    def _are_rigid(self, first: str, second: str) -> bool:
        path = self.path(first, second)
        return path is not None and all(link.static for link, _ in path)

    def _moving_body(self) -> str | None:
        links = [
            link
            for link in self._moving_links()
            if not is_world(link.child) and not is_body(link.parent)
            if is_world(link.parent) or link.parent not in self.tf or link.parent == self._world
        ]
        links += [Link(m.child, m.parent) for m in self.travelling if self._hangs(m)]
        if self._settings.pose_topic:
            links = [link for link in links if link.from_topic]
        if not links:
            return None
        children = [link.child for link in links]
        return self._body or next(filter(is_body, children), children[0])

    def _onwards(self, frame: str) -> Route | None:
        above = self.lineage(frame)
        root = next((f for f in reversed(above) if f not in _GLOBES), above[-1])
        world = self._world or self._world_below(above, root) or root
        steps = self.path(frame, world)
        return None if steps is None else Route(tuple(steps), world)

    def _world_below(self, above: list[str], root: str) -> str | None:
        """A frame has one parent, so a localiser may publish its world as the device's child."""
        if is_world(root) and not is_odometry(root):
            return None
        below = [
            link.child
            for link in self.tf.values()
            if not link.static
            and (self._hangs(link) or (is_map(link.child) and is_odometry(link.parent)))
            if is_map(link.child) or is_odometry(link.child) or not is_world(root)
            if self.lineage(link.child)[-1] == above[-1]
        ]
        return min(below, key=is_odometry, default=None)

    def _joined_route(self, sensor: str) -> Route | None:
        by_tf = self._onwards(sensor)
        if by_tf and not (self._world or is_world(by_tf.world)):
            moves = any(not link.static for link, _ in by_tf.steps)
            by_tf = by_tf if moves and not is_body(by_tf.world) else None
        routes = [route for link in self.topics if (route := self._topic_route(sensor, link))]
        if by_tf and not self._settings.pose_topic:
            routes.insert(0, by_tf)
        best = min(routes, key=lambda r: (not _moves(r), is_odometry(r.world)), default=None)
        return best if best is None or _moves(best) else replace(best, is_posed=False)

    def _topic_route(self, sensor: str, link: Link) -> Route | None:
        body = self._body or link.child or body_among(self.lineage(sensor))
        inner, outer = self.path(sensor, body), self._onwards(link.parent)
        if inner is None or outer is None:
            return None
        if any(body in step[:2] for step, _ in outer.steps):  # the motion would cancel
            outer = Route((), link.parent)
        return Route((*inner, (link, False), *outer.steps), outer.world)


def _displaces(link: Link, known: Link) -> bool:
    if is_world(link.parent) != is_world(known.parent):
        return is_world(link.parent)
    return link.static and known.static


def _is_device(frame: str) -> bool:
    return is_body(frame) or any(word in frame.lower() for word in _SENSOR_WORDS)


def has_travelled(first: Transform, later: Transform) -> bool:
    """Whether a link between frames of unknown names took its parent further than a joint could."""
    if is_world(first.parent) or is_world(first.child):
        return False
    if not math.dist(first.translation, later.translation) > _JOINT_PLAY:
        return False
    return math.dist(_parent_in_child(first), _parent_in_child(later)) > _LEAST_TRAVEL


def _parent_in_child(transform: Transform) -> Floats:
    shift, axis, w = np.array(transform.translation), transform.rotation[:3], transform.rotation[3]
    twice = 2 * np.cross(axis, shift)
    return np.asarray(w * twice - np.cross(axis, twice) - shift)


def _moves(route: Route) -> bool:
    return any(not link.static for link, _ in route.steps)


def _guesses_body(route: Route) -> bool:
    return any(link.child == UNNAMED_BODY for link, _ in route.steps)
