"""Patches of real Kinect frames with simulated faults, and so with simulated labels."""

from __future__ import annotations

import math
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from scipy.ndimage import uniform_filter
from scipy.spatial import KDTree
from scipy.spatial.transform import Rotation

from comnsense_ros.cli.quality.inputs import read_cloud
from comnsense_ros.core.geometry import Bools, Floats, Ints
from comnsense_ros.core.model.report import Verdict
from comnsense_ros.quality.damage import holes, uniform_thinning
from comnsense_ros.quality.features.patching import describe_cloud

CLASSES = (Verdict.GOOD, Verdict.MISSING, Verdict.SPARSE)
RADIUS, FOCAL = 0.06, 525.0
DRAWS = 4
LEAST_LOSS = 0.25
"""Of its points, for a patch to be missing."""
SOUND_RANGE, SOUND_SHARE = 3.5, 0.95
"""A place is sound as recorded if it is this near, and this share of the pixels around returned."""


@dataclass(frozen=True, eq=False)
class LabelledPatches:
    features: Floats
    labels: Ints
    scenes: Ints
    sound: Bools
    key_point: Bools
    names: list[str]
    """Of the scenes."""

    def draw(self, among: Bools, count: int | None, random: np.random.Generator) -> Ints:
        """Rows with the classes in turn, so that each stretch from the start is balanced."""
        pools = [random.permutation(np.flatnonzero(among & (self.labels == c))) for c in CLASSES]
        each = min(map(len, pools))
        return np.column_stack([pool[:each] for pool in pools]).ravel()[:count]


def kinect_frames(data: Path) -> dict[str, Floats]:
    paths = sorted((data / "kinect").glob("*.pcd"))
    return {path.stem: read_cloud(path).astype(np.float32) for path in paths}


def labelled_patches(frames: dict[str, Floats]) -> LabelledPatches:
    """Frames whose names differ only in a number are one scene."""
    random = np.random.default_rng(0)
    names, scenes = np.unique([name.rstrip("0123456789") for name in frames], return_inverse=True)
    parts = []
    for scene, frame in zip(scenes, frames.values(), strict=True):
        for draw in range(DRAWS):
            # A mirror and a slight turn move the cells, so each draw has patches of its own.
            turn = Rotation.from_rotvec(random.normal(0, 0.03, 3)).as_matrix()
            clean = (frame * ((-1) ** draw, 1, 1)) @ turn
            for label in (*CLASSES, Verdict.MISSING):
                features, sound, key_point = _patches(clean, label, draw, random)
                filled = np.ones(len(sound), dtype=int)
                parts.append((features, label * filled, scene * filled, sound, key_point))
    features, labels, scenes, sound, key_point = map(np.concatenate, zip(*parts, strict=True))
    return LabelledPatches(features, labels, scenes, sound, key_point, names.tolist())


def _patches(
    clean: Floats, label: Verdict, draw: int, random: np.random.Generator
) -> tuple[Floats, Bools, Bools]:
    points = clean.reshape(-1, 3)
    returned = np.flatnonzero(np.isfinite(points[:, 0]))
    ranges = np.linalg.norm(points, axis=1)
    taken = np.zeros(len(points), dtype=bool)
    if label == Verdict.MISSING:
        taken = holes(points, RADIUS, round(25 * np.nanmedian(ranges) ** 2), random)
    elif label == Verdict.SPARSE and draw < DRAWS / 2:
        taken = uniform_thinning(points, random.uniform(0.013, 0.02))
    elif label == Verdict.SPARSE:
        recorded = math.pi * (RADIUS * FOCAL / ranges) ** 2
        taken = random.random(len(points)) > random.uniform(40, 100) / recorded
    if label == Verdict.SPARSE:
        taken &= np.arange(len(points)) % clean.shape[1] >= clean.shape[1] // 10

    patches = describe_cloud(np.where(taken[:, None], np.nan, points).reshape(clean.shape), RADIUS)
    assert patches
    before, after = KDTree(points[returned]), KDTree(points[returned[~taken[returned]]])
    counts = [
        t.query_ball_point(patches.positions, RADIUS, return_length=True) for t in (before, after)
    ]
    wanted = 1 - counts[1] / counts[0].clip(1) >= (0, 0, LEAST_LOSS, 0.5)[label]

    pixels = returned[before.query(patches.positions)[1]]
    widths = 2 ** np.log2(2 * RADIUS * FOCAL / ranges[pixels]).round().astype(int)
    sound = ranges[pixels] < SOUND_RANGE
    for width in np.unique(widths):
        share = uniform_filter(np.isfinite(clean[..., 0]).astype(float), width).ravel()
        sound &= (widths != width) | (share[pixels] > SOUND_SHARE)
    key_point = np.arange(len(pixels)) < patches.key_points
    return patches.features[wanted], sound[wanted], key_point[wanted]
