"""A registered cloud or a mesh as a recording."""

from __future__ import annotations

import math
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from comnsense_ros.core.errors import RecordingError
from comnsense_ros.core.geometry import Floats, Pose2, as_point
from comnsense_ros.core.geometry.surfaces import UP_VECTORS, turn_to_z
from comnsense_ros.core.model.surfels import CloudTile, Surfels
from comnsense_ros.core.settings.recording import RecordingSettings
from comnsense_ros.recordings.clouds.floors import floor_heights
from comnsense_ros.recordings.clouds.formats import cloud_format, open_cloud
from comnsense_ros.recordings.clouds.loading import FEWEST_POINTS, SPACING, load
from comnsense_ros.recordings.clouds.surfels import coarse_surfels, fine_surfels
from comnsense_ros.recordings.clouds.tiles import LevelledCloud
from comnsense_ros.recordings.clouds.vertical import find_up
from comnsense_ros.recordings.recording import Recording, content_id, name_of
from comnsense_ros.recordings.tables import read_table

_TRAJECTORY_STEP = 0.4  # m
_LEAST_TILT = math.radians(0.1)
_NOTED_TILT = math.radians(0.3)


class CloudRecording(Recording):
    def __init__(self, path: Path, settings: RecordingSettings) -> None:
        super().__init__(path, name_of(path))
        file = open_cloud(path)
        thin = load(file, settings.depth_scale, self.note)
        customary, stations = file.up, file.stations
        del file  # It may hold every point.
        with path.open("rb") as content:
            self.id = content_id(iter(lambda: content.read(2**20), b""))
        coarse = coarse_surfels(thin.points)
        surfels = fine_surfels(thin.points, coarse)
        if len(surfels) < FEWEST_POINTS or not surfels.is_flat.any():
            raise RecordingError("is too sparse to hold walls; is it in metres?")
        level, quarter = self._levelling(find_up(coarse, customary, settings.up), settings)
        yaw = _wall_direction(coarse.turned(level))
        turn = np.eye(3)
        turn[:2, :2] = Pose2(yaw=yaw).rotate(np.eye(2))
        surfels = surfels.turned(turn @ level)
        if settings.trajectory:
            stations = _read_trajectory(Path(settings.trajectory))
        stations = thin.local(stations) @ (turn @ level).T
        if settings.trajectory:
            stations = _along(stations, surfels)
        middle = quarter @ thin.middle  # levelling about it moves the points least
        self.cloud = LevelledCloud(
            surfels,
            floor_heights(surfels),
            Pose2(*as_point(middle), yaw),
            float(middle[2]),
            stations,
            is_walk=bool(settings.trajectory),
        )
        self.readings = self.cloud.tile_count()
        size = " x ".join(f"{span:.1f}" for span in np.ptp(surfels.centres, axis=0))
        floors = ", ".join(f"{floor + middle[2]:.2f}" for floor in self.cloud.floors)
        self.contents = [
            f"a registered cloud of {size} m, with {len(surfels):,} points at {SPACING:g} m",
            f"{len(self.cloud.floors)} storey(s), with the floor at z = {floors}",
        ]
        if len(stations):
            self.contents[-1] += f"; {len(stations)} known places of the scanner"

    def _levelling(self, up: Floats, settings: RecordingSettings) -> tuple[Floats, Floats]:
        """The rotation that levels the cloud, and its part that only swaps axes."""
        axis = max(UP_VECTORS, key=lambda name: float(up @ UP_VECTORS[name]))
        if settings.up == "auto" and axis != "z":
            self.note(f"the cloud has {axis} up; turned to z up (--up overrides this)")
        quarter = turn_to_z(np.array(UP_VECTORS[axis]))
        tilt = math.acos(min(float(up @ quarter[2]), 1.0)) if settings.levelling else 0.0
        if tilt > _NOTED_TILT:
            self.note(f"the cloud is tilted by {math.degrees(tilt):.1f} degrees; levelled")
        return (turn_to_z(quarter @ up) @ quarter if tilt > _LEAST_TILT else quarter), quarter

    def events(self) -> Iterator[CloudTile]:
        return self.cloud.tiles()


def _wall_direction(surfels: Surfels) -> float:
    """From -45 to 45 degrees: the direction that most walls run along or across."""
    normals = surfels.normals[surfels.is_upright]
    turns = np.exp(4j * np.arctan2(normals[:, 1], normals[:, 0]))
    mean = turns.sum()
    for _ in range(3):
        mean = turns[np.abs(np.angle(turns * np.conj(mean))) < math.radians(40)].sum()
    return float(np.angle(mean)) / 4


def _along(places: Floats, surfels: Surfels) -> Floats:
    low, high = surfels.centres.min(axis=0) - 1, surfels.centres.max(axis=0) + 1
    inside = ((places > low) & (places < high)).all(axis=1)
    if inside.mean() < 0.5:
        raise RecordingError("its trajectory lies outside it; both must be in one frame")
    kept = [places[inside][0].tolist()]
    for place in places[inside].tolist():
        if math.dist(place, kept[-1]) >= _TRAJECTORY_STEP:
            kept.append(place)
    return np.array(kept)


def _read_trajectory(path: Path) -> Floats:
    table: Floats
    if cloud_format(path) in ("ply", "pcd", "las"):
        table = np.concatenate([np.empty((0, 3)), *open_cloud(path).pieces(1.0)])
    else:
        table = read_table(path, "xyz", spare=10)
    table = table[np.isfinite(table[:, :4]).all(axis=1)]
    if not len(table):
        raise RecordingError(f"its trajectory {path.name} has no positions")
    width = table.shape[1]
    if width in (3, 7, 12):  # x y z; with a quaternion; KITTI's matrices.
        return table[:, 3::4] if width == 12 else table[:, :3]
    return table[:, 1:4]
