"""PLY, OBJ and GLB meshes, read by trimesh and strewn evenly with points."""

from __future__ import annotations

import logging
import re
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from comnsense_ros.core.errors import RecordingError
from comnsense_ros.core.geometry import Floats
from comnsense_ros.recordings.clouds.formats.cloud_file import PIECE, SAMPLE, CloudFile, head_of
from comnsense_ros.recordings.clouds.formats.ply_pcd import check_header

MAX_MESH_AREA = 150_000  # m2
_DENSITY = 1200  # points a square metre, so that few cubes of 5 cm stay empty


def read_mesh(path: Path, form: str) -> CloudFile:
    triangles, loose = _load(path, form)
    stated = re.search(rb"^element face (\d+)", head_of(path), re.MULTILINE)
    if form == "ply" and stated and len(triangles) < int(stated[1]):
        raise RecordingError(f"is cut short: it lacks some of its {int(stated[1]):,} faces")
    unit, up = (1.0 if form == "glb" else None), ("z" if form == "ply" else "y")
    if not len(triangles):
        return CloudFile.holding(loose, unit, up)
    triangles = triangles[np.isfinite(triangles).all(axis=(1, 2))]
    sides = triangles[:, 1:] - triangles[:, :1]
    areas = np.cumsum(np.linalg.norm(np.cross(sides[:, 0], sides[:, 1]), axis=1) / 2)
    if not len(areas) or not areas[-1] > 0:
        raise RecordingError("has no triangle with an area; if it is compressed, export it plain")

    def strewn(count: int) -> Iterator[Floats]:
        rng = np.random.default_rng(0)
        for start in range(0, count, PIECE):
            shares = (np.arange(start, min(start + PIECE, count)) + 0.5) / count
            chosen = np.searchsorted(areas, shares * areas[-1])
            weights = rng.random((len(chosen), 2))
            weights = np.where(weights.sum(axis=1, keepdims=True) > 1, 1 - weights, weights)
            yield triangles[chosen, 0] + np.einsum("ij,ijk->ik", weights, sides[chosen])

    def pieces(unit: float) -> Iterator[Floats]:
        if (area := areas[-1] * unit**2) > MAX_MESH_AREA:
            raise RecordingError(
                f"has {area:,.0f} square metres of surface; the limit is {MAX_MESH_AREA:,}, "
                "so crop it to the building, or give its unit with --depth-scale"
            )
        return strewn(round(area * _DENSITY))

    return CloudFile(next(strewn(SAMPLE)), pieces, unit, up, is_mesh=True)


def _load(path: Path, form: str) -> tuple[Floats, Floats]:
    """The (n, 3, 3) triangles and the (n, 3) loose points of every part, where it stands."""
    try:
        import trimesh
    except ImportError as error:
        raise RecordingError("needs trimesh; see docs/installation.md") from error
    if form == "ply":
        check_header(path, form)
    if form == "glb" and b"KHR_draco_mesh_compression" in head_of(path):
        raise RecordingError("is compressed with Draco; export it without compression")
    logging.getLogger("trimesh").setLevel(logging.ERROR)
    triangles, loose = [np.empty((0, 3, 3))], [np.empty((0, 3))]
    try:
        # Given a stream and no resolver, trimesh opens no file that the mesh names.
        with path.open("rb") as file:
            scene = trimesh.load(
                file, form, resolver={}, force="scene", process=False, skip_materials=True
            )
        for node in scene.graph.nodes_geometry:
            pose, name = scene.graph[node]
            part = scene.geometry[name]
            vertices = trimesh.transform_points(part.vertices, pose)
            if isinstance(part, trimesh.Trimesh):
                triangles.append(vertices[part.faces])
            elif isinstance(part, trimesh.PointCloud):
                loose.append(vertices)
    except Exception as error:  # trimesh has no error of its own, and raises a dozen others
        raise RecordingError(f"is a damaged {form.upper()} file ({error!r:.80})") from error
    return np.concatenate(triangles), np.concatenate(loose)
