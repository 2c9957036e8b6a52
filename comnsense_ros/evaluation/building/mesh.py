"""Surfaces gathered as quadrilaterals, and rays cast at them."""

from __future__ import annotations

from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray
from shapely import Polygon

from comnsense_ros.core.errors import ComnsenseError
from comnsense_ros.core.geometry import Floats, Segment
from comnsense_ros.evaluation.building.shapes import edges_of

GRAZING = 0.06
"""Below this cosine of the angle of incidence, a surface sends no light back."""
BOUNCES = 2


@dataclass
class Mesh:
    quads: list[Floats] = field(default_factory=list)
    glass: list[int] = field(default_factory=list)
    """These quads stop a ray and return nothing."""
    mirrors: list[int] = field(default_factory=list)

    def mirror(self, foot: Segment, low: float, high: float) -> None:
        self.mirrors.append(len(self.quads))
        self.upright(foot, low, high)

    def upright(self, foot: Segment, low: float, high: float, glass: bool = False) -> None:
        if glass:
            self.glass.append(len(self.quads))
        start, end = foot.start, foot.end
        self.quads.append(np.array([(*start, low), (*end, low), (*end, high), (*start, high)]))

    def flat(self, rectangle: Polygon, z: float) -> None:
        self.quads.append(np.array([(x, y, z) for x, y in rectangle.exterior.coords[:4]]))

    def box(self, rectangle: Polygon, low: float, high: float) -> None:
        for edge in edges_of(rectangle):
            self.upright(edge, low, high)
        self.flat(rectangle, low)
        self.flat(rectangle, high)


class RayCaster:
    def __init__(self, mesh: Mesh) -> None:
        try:
            import open3d
        except (ImportError, OSError) as error:
            raise ComnsenseError(
                f"simulation needs Open3D, which does not load ({error}); "
                "install open3d-cpu and the system's libusb-1.0, libGL and libEGL"
            ) from error

        corners = np.concatenate(mesh.quads)
        # Rays are cast in float32, which is too coarse far from the origin.
        self._centre = corners.mean(axis=0)
        first = 4 * np.arange(len(mesh.quads))[:, None, None]
        triangles = (first + np.array([[0, 1, 2], [0, 2, 3]])).reshape(-1, 3)
        self._is_glass = np.repeat(np.isin(np.arange(len(mesh.quads)), mesh.glass), 2)
        self._is_mirror = np.repeat(np.isin(np.arange(len(mesh.quads)), mesh.mirrors), 2)
        self._tensor = open3d.core.Tensor.from_numpy
        self._scene = open3d.t.geometry.RaycastingScene()
        self._scene.add_triangles(
            self._tensor((corners - self._centre).astype(np.float32)),
            self._tensor(triangles.astype(np.uint32)),
        )

    def cast(self, pose: Floats, directions: NDArray[np.float32]) -> NDArray[np.float32]:
        """It says how many times its own length each (n, 3) ray goes, and inf for no return."""
        rays = np.empty((len(directions), 6), dtype=np.float32)
        rays[:, :3] = pose[:3, 3] - self._centre
        rays[:, 3:] = directions @ pose[:3, :3].T.astype(np.float32)
        return self._follow(rays, BOUNCES)

    def _follow(self, rays: NDArray[np.float32], bounces: int) -> NDArray[np.float32]:
        hits = self._scene.cast_rays(self._tensor(rays), nthreads=1)
        reach: NDArray[np.float32] = hits["t_hit"].numpy().copy()
        normals, struck = hits["primitive_normals"].numpy(), hits["primitive_ids"].numpy()
        facing = np.einsum("ij,ij->i", normals, rays[:, 3:])
        reach[self._is_glass.take(struck, mode="clip") | (np.abs(facing) < GRAZING)] = np.inf
        mirrored = self._is_mirror.take(struck, mode="clip") & np.isfinite(reach)
        if mirrored.any():
            onward = rays[mirrored]
            onward[:, :3] += onward[:, 3:] * (reach[mirrored, None] - 1e-3)
            onward[:, 3:] -= 2 * facing[mirrored, None] * normals[mirrored]
            reach[mirrored] += self._follow(onward, bounces - 1) if bounces else np.inf
        return reach
