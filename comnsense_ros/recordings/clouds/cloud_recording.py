"""A registered cloud as a recording: what a scanner would see of it from many viewpoints."""

from __future__ import annotations

import math
from collections.abc import Iterator
from functools import cache, partial
from itertools import chain
from pathlib import Path

import numpy as np

from comnsense_ros.core.errors import RecordingError
from comnsense_ros.core.geometry import Floats
from comnsense_ros.core.geometry.surfaces import UP_VECTORS, find_vertical, turn_to_z
from comnsense_ros.core.model.frames import Cloud, Event, Transform
from comnsense_ros.core.settings.recording import RecordingSettings
from comnsense_ros.recordings.clouds.axes import up_axis
from comnsense_ros.recordings.clouds.coverage import Coverage
from comnsense_ros.recordings.clouds.files import cloud_format, read_pieces
from comnsense_ros.recordings.clouds.surfels import SPACING, Sight, Surfels, thinned
from comnsense_ros.recordings.clouds.viewpoints import (
    EYE_HEIGHT,
    floor_heights,
    has_floor_or_ceiling,
    in_visiting_order,
    spread_over,
)
from comnsense_ros.recordings.limits import MAX_CLOUD_FILE_EXTENT
from comnsense_ros.recordings.recording import Recording, content_id, name_of
from comnsense_ros.recordings.tables import read_table

_SCANNER = "scanner"
_FEWEST_POINTS = 200
_RAYS = 12_000
_RANGE = 10.0
_TILE = 32.0
_ENCLOSED = 0.6
_PACE = 1.0
_TRAJECTORY_STEP = 0.6
_LEAST_TILT = math.radians(0.3)
_NEAR_ORIGIN = 300.0


class CloudRecording(Recording):
    def __init__(self, path: Path, settings: RecordingSettings) -> None:
        super().__init__(path, name_of(path))
        points, origin, unit = self._load(settings)
        self.id = content_id([points.tobytes(), origin.tobytes()])
        surfels = Surfels.of(points)
        if len(surfels.centres) < _FEWEST_POINTS:
            raise RecordingError("is too sparse to hold walls; is it in metres?")
        turn, quarter = self._uprighting(surfels, settings.up)
        self._surfels = surfels.moved(turn)
        # As for a bag, a tilt is taken to be about the frame's origin unless that is far away.
        self._origin = (turn if np.linalg.norm(origin) < _NEAR_ORIGIN else quarter) @ origin
        floors = self._floors = floor_heights(self._surfels)
        self._has_floor = has_floor_or_ceiling(self._surfels)
        self._is_virtual = not settings.trajectory
        if settings.trajectory:
            stamps, path_taken = _read_trajectory(Path(settings.trajectory))
            self._stamps, self._eyes = self._along(
                stamps, (path_taken * unit - origin) @ turn.T, floors
            )
        else:
            storeys = [in_visiting_order(spread_over(self._surfels, z), _TILE) for z in floors]
            self._eyes = np.concatenate(storeys)
            self._stamps = _stamps_at_walking_pace(self._eyes)
        if not len(self._eyes):
            raise RecordingError("shows no free floor between walls; if z is not up, give --up")
        self.readings = len(self._eyes)
        size = " x ".join(f"{span:.1f}" for span in np.ptp(self._surfels.centres, axis=0))
        self.contents = [
            f"a registered cloud of {size} m, with {len(points):,} points at {SPACING:g} m",
            f"{len(floors)} storey(s), seen from {self.readings} "
            + ("made-up viewpoints" if self._is_virtual else "places on the trajectory"),
        ]

    def _load(self, settings: RecordingSettings) -> tuple[Floats, Floats, float]:
        """Thinned points in metres about an origin, that origin, and the file's unit."""
        pieces = (p[np.isfinite(p).all(axis=1) & p.any(axis=1)] for p in read_pieces(self.path))
        first = next((piece for piece in pieces if len(piece)), np.empty((0, 3)))
        if len(first) < _FEWEST_POINTS:
            raise RecordingError(f"holds only {len(first)} points, too few for a plan")
        sample = first[:: len(first) // 10_000 + 1]
        unit = settings.depth_scale or self._unit(
            np.ptp(np.percentile(sample, [1, 99], axis=0), axis=0)
        )
        origin = (np.median(sample, axis=0) * unit).round()
        strays = total = 0

        def within_reach(piece: Floats) -> Floats:
            nonlocal strays, total
            local = piece * unit - origin
            near = np.abs(local).max(axis=1) < MAX_CLOUD_FILE_EXTENT
            strays, total = strays + len(piece) - int(near.sum()), total + len(piece)
            return np.compress(near, local, axis=0)

        points = thinned(map(within_reach, chain([first], pieces)), SPACING)
        if strays > total / 20:
            raise RecordingError(
                f"reaches more than {MAX_CLOUD_FILE_EXTENT:g} m from its middle, which is the "
                "limit; crop it to the building, or give its unit with --depth-scale"
            )
        if len(points) < _FEWEST_POINTS:
            raise RecordingError("is too small to be a room; give its unit with --depth-scale")
        return points, origin, unit

    def _unit(self, spans: Floats) -> float:
        """No building measures over 150 m every way, and none under 1.5 m."""
        least = float(spans.min())
        if least < 150:
            return 1.0
        if least < 1500:
            self.note("its coordinates are centimetres; converted (--depth-scale overrides this)")
            return 0.01
        self.note("its coordinates are millimetres; converted (--depth-scale overrides this)")
        return 0.001

    def _uprighting(self, surfels: Surfels, axis: str) -> tuple[Floats, Floats]:
        """The rotation that levels the cloud, and its part that only swaps axes."""
        if axis == "auto" and (axis := up_axis(surfels)) != "z":
            self.note("the cloud has y up; turned to z up (--up overrides this)")
        quarter = turn_to_z(np.array(UP_VECTORS[axis]))
        up = find_vertical(surfels.normals[surfels.is_flat].astype(float), quarter[2])
        tilt = 0.0 if up is None else math.acos(min(float(up @ quarter[2]), 1.0))
        if up is None or tilt < _LEAST_TILT:
            return quarter, quarter
        self.note(f"the cloud is tilted by {math.degrees(tilt):.1f} degrees; levelled")
        return turn_to_z(quarter @ up) @ quarter, quarter

    def _along(self, stamps: Floats, places: Floats, floors: list[float]) -> tuple[Floats, Floats]:
        centres = self._surfels.centres
        inside = ((places > centres.min(axis=0) - 1) & (places < centres.max(axis=0) + 1)).all(
            axis=1
        )
        if inside.mean() < 0.5:
            raise RecordingError("its trajectory lies outside it; both must be in one frame")
        stamps, places = stamps[inside], places[inside]
        kept = [0]
        for index, place in enumerate(places.tolist()):
            if math.dist(place, places[kept[-1]]) >= _TRAJECTORY_STEP:
                kept.append(index)
        eyes = places[kept]
        # A robot's trajectory is often that of its base, from where little can be seen.
        below = np.maximum(np.searchsorted(floors, eyes[:, 2] + 0.3) - 1, 0)
        eyes[:, 2] = np.maximum(eyes[:, 2], np.take(floors, below) + EYE_HEIGHT - 0.3)
        timed = (np.diff(stamps[kept]) > 0).all() and stamps[-1] - stamps[0] < 1e6
        return stamps[kept] if timed else _stamps_at_walking_pace(eyes), eyes

    def events(self) -> Iterator[Event]:
        centres, middle, sight = self._surfels.centres, np.full(3, np.inf), None
        reach = np.array([_TILE / 2, _TILE / 2, 1.0])
        for turn, (stamp, eye) in enumerate(zip(self._stamps.tolist(), self._eyes, strict=True)):
            if sight is None or (np.abs(eye - middle) > (_TILE / 2 + 1, _TILE / 2 + 1, 1)).any():
                middle = np.r_[(np.floor(eye[:2] / _TILE) + 0.5) * _TILE, eye[2]]
                near = (np.abs(centres - middle) < reach + _RANGE).all(axis=1)
                if self._is_virtual:
                    # Holes in a floor or ceiling would show the next storey's.
                    storey_of = partial(np.searchsorted, np.array(self._floors[1:]) - 0.15)
                    near &= storey_of(centres[:, 2]) == storey_of(eye[2])
                sight = Sight(self._surfels, near)
                storey = centres[near & (np.abs(centres[:, 2] - eye[2] - 0.5) < 2.5)]
                coverage = Coverage(storey, middle, _TILE / 2 + _RANGE)
            directions = _directions(turn % 7)
            ranges = sight.ranges(eye, directions)
            met = ranges < _RANGE
            if self._is_virtual and met[np.abs(directions[:, 2]) < 0.3].mean() < _ENCLOSED:
                continue
            if self._is_virtual and self._has_floor:
                met &= ranges < coverage.limits(eye, directions, _RANGE)
            x, y, z = (eye + self._origin).tolist()
            yield Transform(stamp, "map", _SCANNER, (x, y, z), (0.0, 0.0, 0.0, 1.0))
            points = (directions[met] * ranges[met, None]).astype(np.float32)
            yield Cloud(stamp, _SCANNER, points, virtual=self._is_virtual)


@cache
def _directions(variant: int) -> Floats:
    """Evenly over the sphere, but for its caps."""
    heights = np.linspace(-0.85, 0.85, _RAYS)
    bearings = np.arange(_RAYS) * math.pi * (3 - math.sqrt(5)) + variant
    level = np.sqrt(1 - heights**2)
    return np.column_stack([level * np.cos(bearings), level * np.sin(bearings), heights])


def _stamps_at_walking_pace(eyes: Floats) -> Floats:
    steps = np.linalg.norm(np.diff(eyes, axis=0, prepend=eyes[:1]), axis=1)
    return np.cumsum(np.maximum(steps, 1.0) / _PACE)


def _read_trajectory(path: Path) -> tuple[Floats, Floats]:
    """Stamps (zeros if the file has none) and positions."""
    if cloud_format(path) in ("ply", "pcd", "las"):
        table = np.concatenate([np.empty((0, 3)), *read_pieces(path)])
    else:
        table = read_table(path, "xyz", spare=10)
    table = table[np.isfinite(table[:, :4]).all(axis=1)]
    if not len(table):
        raise RecordingError(f"its trajectory {path.name} has no positions")
    width = table.shape[1]
    if width in (3, 7, 12):  # x y z; with a quaternion; KITTI's matrices.
        return np.zeros(len(table)), table[:, 3::4] if width == 12 else table[:, :3]
    return table[:, 0], table[:, 1:4]
