"""Walls that part no two spaces: stubs, free-standing partitions, and walls seen from afar."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

import numpy as np
import shapely

from comnsense_ros.core.geometry import Floats, left_of
from comnsense_ros.core.geometry.intervals import subtract
from comnsense_ros.core.geometry.noding import SNAP
from comnsense_ros.core.geometry.segments import (
    abreast,
    directions_of,
    lengths_of,
    lines_of,
    near_pairs,
    relative,
)
from comnsense_ros.core.model.floor_graph import PARTITION
from comnsense_ros.server.layout.prior import Label
from comnsense_ros.server.layout.scene import Scene
from comnsense_ros.server.layout.sides import DEEPEST

SHORTEST = 0.7  # m
FAR_WALL = 1.2  # m of a tall face outside all spaces
REACH = 0.4  # m that a stub runs on, to meet a wall or its next face


def find_partitions(walls: Floats, columns: Sequence[shapely.Polygon], scene: Scene) -> Floats:
    """The (n, 2, 2) centre lines of the faces that are walls, and lie on none of `walls`."""
    faces = scene.face_ends
    is_free = ~scene.is_lintel & (lengths_of(faces) > REACH)
    is_free[shapely.STRtree(columns).query(lines_of(faces), "dwithin", PARTITION)[0]] = False
    faces, is_tall = faces[is_free], scene.is_tall[is_free]
    spots = faces[:, :1] + np.linspace(0.05, 0.95, 10)[:, None] * (faces[:, 1:] - faces[:, :1])
    normals = left_of(directions_of(faces))[:, None]
    is_wall = (
        scene.grid.sample(scene.prior[Label.WALL], spots - normals * PARTITION / 3)
        > np.where(is_tall, 0.1, 0.5)[:, None]
    )
    is_outside = (
        scene.grid.sample(scene.prior[Label.OUTSIDE], spots + normals * REACH).mean(axis=1) > 0.5
    )
    # Where no space was found, the faces are all that there is to draw.
    is_wall[is_outside] |= is_tall[is_outside, None] | (not len(walls))
    is_wall &= scene.grid.sample(scene.patch.struck, spots) > 0.2
    is_wall &= (~is_outside | (lengths_of(faces) > FAR_WALL))[:, None]
    faces, spots = (one[is_wall.mean(axis=1) > 0.6] for one in (faces, spots))
    is_apart = np.ones(spots.shape[:2], bool)
    is_apart.flat[near_pairs(spots.reshape(-1, 2), walls, REACH)[0]] = False
    face, _, spans, _ = abreast(faces, walls, DEEPEST)
    left = [
        faces[k, 0] + np.outer(span, directions_of(faces[k]))
        for k in np.flatnonzero(is_apart.mean(axis=1) * lengths_of(faces) > REACH).tolist()
        for span in subtract(
            (0.0, float(lengths_of(faces[k]))), spans[slice(*np.searchsorted(face, [k, k + 1]))]
        )
        if span[1] - span[0] > REACH
    ]
    lines = np.reshape(list(_lines(np.reshape(left, (-1, 2, 2)), walls)), (-1, 2, 2))
    # What stands free on the floor, and was not seen to be tall, is furniture.
    is_kept = np.full(len(lines), not len(walls))
    is_kept[near_pairs(lines, walls, SNAP)[0]] = True
    is_kept[abreast(lines, scene.face_ends[scene.is_tall], PARTITION)[0]] = True
    return np.asarray(lines[is_kept])


def _lines(faces: Floats, walls: Floats) -> Iterator[Floats]:
    """Centre lines for the faces. The longest face takes those in line with it and behind it."""
    is_left, tree = np.ones(len(faces), bool), shapely.STRtree(lines_of(walls))
    first, second = near_pairs(faces, faces, REACH)
    for seed in np.argsort(-lengths_of(faces), kind="stable").tolist():
        if not is_left[seed]:
            continue
        line, members = _square_to(faces[seed], walls, tree), np.array([seed])
        while True:
            near = np.union1d(members, second[np.isin(first, members)])
            along, off = relative(line, faces[near])
            joins = is_left[near] & (np.abs(off).max(axis=1) < REACH) & (np.ptp(off, axis=1) < 0.2)
            joins |= np.isin(near, members)
            if joins.sum() == len(members):
                break
            members = near[joins]
        is_left[members] = False
        along, off, direction = along[joins], off[joins], directions_of(line)
        backs = off[along[:, 1] < along[:, 0]]
        depth = np.median(backs) if backs.size else -PARTITION
        line = (
            line[0]
            + np.outer([along.min(), along.max()], direction)
            + depth / 2 * left_of(direction)
        )
        if lengths_of(line) >= SHORTEST:
            yield _meeting(line, tree)


def _square_to(face: Floats, walls: Floats, tree: shapely.STRtree) -> Floats:
    """The face, turned parallel or square to the nearest wall if it nearly is."""
    if not len(walls):
        return face
    u, v = directions_of(walls[tree.nearest(shapely.LineString(face))])
    axes = np.array([(u, v), (-v, u), (-u, -v), (v, -u)])
    axis, half = axes[np.argmax(axes @ directions_of(face))], lengths_of(face) / 2
    turned: Floats = face.mean(axis=0) + np.outer([-half, half], axis)
    return turned if np.linalg.norm(turned[0] - face[0]) < PARTITION / 2 else face


def _meeting(line: Floats, tree: shapely.STRtree) -> Floats:
    """The line with each end extended or cut back to a wall that is near it."""
    for end, outward in enumerate(np.outer([-1, 1], directions_of(line))):
        probe = shapely.LineString(line[end] + np.outer([-REACH / 2, REACH], outward))
        met = shapely.intersection(probe, tree.geometries[tree.query(probe, "intersects")])
        if len(points := shapely.get_coordinates(met)):
            line[end] = points[np.argmin(points @ outward)]
    return line
