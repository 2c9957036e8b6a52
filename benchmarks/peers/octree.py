"""The paper's grammar-free pipeline: PCL's octree coder on the device, the rest on the server."""

from __future__ import annotations

import math
import shutil
import subprocess
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from benchmarks.peers.cost import Cost
from comnsense_ros.core.geometry import Segment
from comnsense_ros.core.model.plan import Level, Plan, Wall
from comnsense_ros.evaluation.building.shapes import stretch

NEEDS = "the PCL peer needs: sudo apt-get install cmake libpcl-dev"
SAME_FACE = 0.06
SAME_DIRECTION = math.cos(math.radians(10))


@dataclass(frozen=True)
class OctreePipeline:
    program: Path

    @classmethod
    def build(cls, folder: Path) -> OctreePipeline:
        if not shutil.which("cmake"):
            raise SystemExit(NEEDS)
        for step in (["-S", Path(__file__).parent / "pcl", "-B", folder], ["--build", folder]):
            command = ["cmake", *map(str, step)]
            done = subprocess.run(command, capture_output=True, text=True, check=False)
            if done.returncode:
                raise SystemExit(f"{done.stderr}\n{NEEDS}")
        return cls(folder / "pcl_pipeline")

    def encode(self, clouds: Sequence[Path]) -> Cost:
        cpu = sum(float(self._run("encode", cloud, _code(cloud))[-1]) for cloud in clouds)
        return Cost(cpu, sum(_code(cloud).stat().st_size for cloud in clouds))

    def find_walls(self, clouds: Sequence[Path]) -> tuple[float, Plan]:
        """The server's CPU seconds and its plan, from what `encode` left."""
        cpu, found = 0.0, []
        for cloud in clouds:
            *lines, seconds = self._run("walls", _code(cloud))
            cpu += float(seconds)
            for x0, y0, x1, y1 in (map(float, line.split()) for line in lines):
                found.append(Segment((x0, y0), (x1, y1)))
        faces = enumerate(_without_repeats(found))
        walls = tuple(Wall(face.start, face.end, f"wall_{number}") for number, face in faces)
        return cpu, Plan("map", (Level(0, 0.0, walls=walls),))

    def _run(self, *arguments: str | Path) -> list[str]:
        return subprocess.check_output([self.program, *arguments], text=True).splitlines()


def _code(cloud: Path) -> Path:
    return cloud.with_suffix(".octree")


def _without_repeats(faces: Sequence[Segment]) -> list[Segment]:
    """Join the pieces of a face that several clouds saw, which would count as wrong walls."""
    kept: list[Segment] = []
    for face in sorted(faces, key=lambda face: -face.length):
        for index, longer in enumerate(kept):
            along = (face.ends - longer.start) @ longer.direction
            if (
                abs(face.direction @ longer.direction) > SAME_DIRECTION
                and abs(np.dot(face.middle - longer.start, longer.normal)) < SAME_FACE
                and along.max() > 0
                and along.min() < longer.length
            ):
                kept[index] = stretch(longer, min(0, *along), max(longer.length, *along))
                break
        else:
            kept.append(face)
    return kept
