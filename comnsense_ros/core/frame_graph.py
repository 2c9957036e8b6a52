"""Which links lead from a sensor to the world. One rule serves bags and live input."""

from __future__ import annotations

from dataclasses import dataclass
from typing import NamedTuple

from comnsense_ros.core.frame_names import (
    UNNAMED_BODY,
    body_among,
    is_body,
    is_odometry,
    is_world,
)
from comnsense_ros.core.model.frames import Transform
from comnsense_ros.core.settings.recording import RecordingSettings

MAX_FRAMES = 5000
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


class FrameGraph:
    def __init__(self, settings: RecordingSettings) -> None:
        self._settings = settings
        self._world = settings.world_frame.lstrip("/")
        self._body = settings.body_frame.lstrip("/")
        self.tf: dict[str, Link] = {}
        """By child."""
        self.topics: list[Link] = []

    def add(self, link: Link) -> bool:
        """Whether the graph changed. A frame keeps its first parent, but a world beats others."""
        if link.from_topic:
            if link in self.topics or len(self.topics) >= MAX_FRAMES:
                return False
            self.topics.append(link)
            return True
        known = self.tf.get(link.child)
        if known and not (is_world(link.parent) and not is_world(known.parent)):
            return False
        if len(self.tf) >= MAX_FRAMES or link.child in self.lineage(link.parent):
            return False
        self.tf[link.child] = link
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
        moving = self._moving_links()
        return (
            frame not in self.tf and not is_body(frame) and any(m.parent == frame for m in moving)
        )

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
        return Route(steps, rest.world, mount)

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
        return [link for link in (*self.tf.values(), *self.topics) if not link.static]

    def _moving_body(self) -> str | None:
        links = [
            link
            for link in self._moving_links()
            if not is_world(link.child) and not is_body(link.parent)
            if is_world(link.parent) or link.parent not in self.tf or link.parent == self._world
        ]
        if self._settings.pose_topic:
            links = [link for link in links if link.from_topic]
        if not links:
            return None
        children = [link.child for link in links]
        return self._body or next(filter(is_body, children), children[0])

    def _onwards(self, frame: str) -> Route | None:
        above = self.lineage(frame)
        world = self._world or next((f for f in reversed(above) if f not in _GLOBES), above[-1])
        steps = self.path(frame, world)
        return None if steps is None else Route(tuple(steps), world)

    def _joined_route(self, sensor: str) -> Route | None:
        by_tf = self._onwards(sensor)
        if by_tf and not (self._world or is_world(by_tf.world)):
            moves = any(not link.static for link, _ in by_tf.steps)
            by_tf = by_tf if moves and not is_body(by_tf.world) else None
        routes = [route for link in self.topics if (route := self._topic_route(sensor, link))]
        if by_tf and not self._settings.pose_topic:
            routes.insert(0, by_tf)
        return min(routes, key=lambda r: (not _moves(r), is_odometry(r.world)), default=None)

    def _topic_route(self, sensor: str, link: Link) -> Route | None:
        body = self._body or link.child or body_among(self.lineage(sensor))
        inner, outer = self.path(sensor, body), self._onwards(link.parent)
        if inner is None or outer is None:
            return None
        return Route((*inner, (link, False), *outer.steps), outer.world)


def _moves(route: Route) -> bool:
    return any(not link.static for link, _ in route.steps)


def _guesses_body(route: Route) -> bool:
    return any(link.child == UNNAMED_BODY for link, _ in route.steps)
