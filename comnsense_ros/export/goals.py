"""A pose in each measured space, to send a robot to."""

from __future__ import annotations

import unicodedata
from dataclasses import dataclass

import numpy as np
import shapely

from comnsense_ros.core.errors import SettingsError
from comnsense_ros.core.geometry import Pose2, as_point
from comnsense_ros.core.model.plan import Level, Plan, Space
from comnsense_ros.export.measures import extent_of, name_of
from comnsense_ros.export.roadmap import Roadmap, roadmap_of

ROOMY = 0.85
"""Of the places with this share of the best clearance, the most central is the goal."""


@dataclass(frozen=True)
class Goal:
    space: Space
    pose: Pose2
    """It faces along the space's longer side."""
    node: int
    region: int
    """A robot can drive between the goals of one region. Region 0 is the level's largest."""


def goals_of(level: Level, roadmap: Roadmap) -> list[Goal]:
    """The goal of each measured space in which the robot fits."""
    goals, stations = [], shapely.MultiPoint([one.at for one in level.stations])
    for space in level.spaces:
        nodes = roadmap.nodes_in(space.outline)
        if space.status != "measured" or not len(nodes):
            continue
        gaps = shapely.distance(shapely.points(roadmap.nodes[nodes]), space.outline.boundary)
        nodes = nodes[gaps >= min(roadmap.radius, gaps.max())]  # not just a nose in the door
        # The widest spot may be shut in by furniture.
        region = int(roadmap.regions[nodes].min())
        nodes = nodes[roadmap.regions[nodes] == region]
        if level.stations:  # a robot may stand there for hours
            gaps = shapely.distance(shapely.points(roadmap.nodes[nodes]), stations)
            nodes = nodes[gaps >= min(2 * roadmap.radius, gaps.max())]
        nodes = nodes[roadmap.clearances[nodes] >= ROOMY * roadmap.clearances[nodes].max()]
        extent = extent_of(space.outline)
        node = int(nodes[np.argmin(np.hypot(*(roadmap.nodes[nodes] - extent.middle).T))])
        pose = Pose2(*as_point(roadmap.nodes[node]), extent.frame.yaw)
        goals.append(Goal(space, pose, node, region))
    return goals


def unreached_of(level: Level, roadmap: Roadmap, goals: list[Goal]) -> list[str]:
    """The ids of the measured spaces, stations and lifts that are cut off from most others."""
    places = {goal.space.id: goal.node for goal in goals} | roadmap.places
    main = np.bincount(roadmap.regions[list(places.values())], minlength=1).argmax()
    zones = shapely.union_all([zone.outline for zone in level.zones])
    # A space that lies in a zone is no place to go to.
    wanted = [
        space.id
        for space in level.spaces
        if space.status == "measured" and (space.outline & zones).area < space.outline.area / 2
    ]
    wanted += [one.id for one in level.stations]
    wanted += [one.id for one in level.zones if one.kind == "lift"]
    return [id_ for id_ in wanted if id_ not in places or roadmap.regions[places[id_]] != main]


class Goals:
    """A plan's goals. Each level's are worked out when the first is asked for."""

    def __init__(self, plan: Plan, robot_radius: float) -> None:
        self.plan, self._radius = plan, robot_radius
        self._known: dict[int, dict[str, Goal]] = {}

    def find(self, wanted: str) -> tuple[Level, Goal]:
        """Find a goal by id or else by name, ignoring case and spacing."""
        spaces = [(level, space) for level in self.plan.levels for space in level.spaces]
        found = (
            [pair for pair in spaces if pair[1].id == wanted]
            or [pair for pair in spaces if pair[1].name == wanted]
            or [pair for pair in spaces if _folded(wanted) in _titles(pair[1])]
        )
        if not found:
            raise SettingsError(f"the plan has no space with the id or name {wanted!r}")
        if len(found) > 1:
            ids = ", ".join(space.id for _, space in found)
            raise SettingsError(f"several spaces are called {wanted!r}; give one of {ids}")
        level, space = found[0]
        if space.status != "measured":
            raise SettingsError(f"{space.id} is only inferred; scan it first")
        if level.index not in self._known:
            goals = goals_of(level, roadmap_of(level, self._radius))
            self._known[level.index] = {goal.space.id: goal for goal in goals}
        if space.id not in self._known[level.index]:
            raise SettingsError(f"{space.id} has no free floor for a radius of {self._radius:g} m")
        return level, self._known[level.index][space.id]


def _titles(space: Space) -> set[str]:
    return {_folded(title) for title in (space.id, name_of(space.id), space.name) if title}


def _folded(text: str) -> str:
    return " ".join(unicodedata.normalize("NFKC", text).casefold().split())
