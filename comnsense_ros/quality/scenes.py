"""Made-up furnished rooms seen by made-up depth cameras, whose faults are known and so labelled."""

from __future__ import annotations

import math

import numpy as np
from scipy.spatial import KDTree
from scipy.spatial.transform import Rotation

from comnsense_ros.core.geometry import Floats, Ints
from comnsense_ros.core.model.report import Verdict
from comnsense_ros.quality.damage import holes, uniform_thinning
from comnsense_ros.quality.features.descriptors import LENGTH
from comnsense_ros.quality.features.patching import RADIUS_PER_RESOLUTION, describe_cloud
from comnsense_ros.quality.s4vm import UNLABELLED

CAMERAS = (
    (400, 300, 525),
    (256, 192, 210),
    (160, 120, 131),
    (128, 96, 95),
    (80, 60, 62),
    (48, 36, 40),
)
"""Each has a width, height and focal length in pixels. The first is a Kinect's middle."""
SPARSE_BELOW, DENSE_ABOVE = 125, 185
"""They count returns on a disc of a patch's radius. A wall faced squarely gives 150 at 5 m."""
WHOLE_BELOW, MISSING_ABOVE = 0.07, 0.2
"""They are shares of a patch that holes took."""


def simulated_patches(frames: int, seed: int = 0) -> tuple[Floats, Ints]:
    """It returns features and verdicts. Patches between two classes are unlabelled."""
    random = np.random.default_rng(seed)
    # Fine cameras give many more patches a frame.
    shares = np.array([1 / camera[0] for camera in CAMERAS])
    chosen = random.choice(len(CAMERAS), frames, p=shares / shares.sum())
    features, verdicts = zip(*(_frame(*CAMERAS[index], random) for index in chosen), strict=True)
    return np.concatenate(features), np.concatenate(verdicts)


def _frame(width: int, height: int, focal: int, random: np.random.Generator) -> tuple[Floats, Ints]:
    u, v = np.meshgrid(np.arange(width) - (width - 1) / 2, np.arange(height) - (height - 1) / 2)
    rays = np.stack([u / focal, v / focal, np.ones_like(u)], axis=-1).reshape(-1, 3)
    depth, facing = _render(rays, random)
    areas = depth**2 / focal**2 / facing.clip(0.1)
    points = rays * _measured(depth.reshape(height, width), random).reshape(-1, 1)

    radius = RADIUS_PER_RESOLUTION / focal
    count = random.integers(0, 3 + width * height // 2500)
    holed = holes(points, radius * random.uniform(0.6, 1.2), int(count), random)
    if random.random() < 0.3:  # A pane of glass.
        x, y = random.uniform(-0.3, 0.3, 2) * (width, height)
        holed |= ((abs(u - x) < width / 8) & (abs(v - y) < height / 4)).ravel()
    # A hole that reaches the frame's edge cannot be told from that edge.
    holed &= ((abs(u) < width / 2 - 2) & (abs(v) < height / 2 - 2)).ravel()
    thinned = np.zeros(len(points), dtype=bool)
    if random.random() < 0.4:
        turn = random.uniform(0, math.tau)
        thinned = (u * math.cos(turn) + v * math.sin(turn) > 0).ravel()
        if random.random() < 0.3:
            thinned &= uniform_thinning(points, radius * random.uniform(0.15, 0.4))
        else:
            thinned &= random.random(len(points)) > random.uniform(0.04, 0.25)

    seen = np.where((holed | thinned)[:, None], np.nan, points).reshape(height, width, 3)
    patches = describe_cloud(seen)
    if patches is None:
        return np.zeros((0, LENGTH)), np.zeros(0, dtype=int)
    directions = (rays / np.linalg.norm(rays, axis=1, keepdims=True)).astype(np.float32)
    positions = patches.positions.astype(np.float32)
    ranges = np.linalg.norm(positions, axis=1)
    verdicts = np.full(len(patches.positions), UNLABELLED)
    for index, ball in enumerate(
        KDTree(points).query_ball_point(patches.positions, patches.radius)
    ):
        left = np.array(ball, dtype=int)[~holed[ball]]
        if not len(left):
            continue
        density = (~thinned[left]).sum() / areas[left].sum() * math.pi * patches.radius**2
        lost = 1 - len(left) / len(ball)
        # A hole in what lies beside and behind a patch looks like one in it, and is no clear case.
        cone = directions @ (positions[index] / ranges[index]) > math.cos(
            patches.radius / ranges[index]
        )
        around = holed[cone].sum() / max(cone.sum(), 1)
        if density < SPARSE_BELOW:
            verdicts[index] = Verdict.SPARSE
        elif density < DENSE_ABOVE or thinned[left].any():
            continue
        elif max(lost, around) < WHOLE_BELOW:
            verdicts[index] = Verdict.GOOD
        elif min(lost, around) > MISSING_ABOVE:
            verdicts[index] = Verdict.MISSING
    return patches.features, verdicts


def _render(rays: Floats, random: np.random.Generator) -> tuple[Floats, Floats]:
    """It returns each ray's depth in a room with boxes, and its part along the normal there."""
    room = np.array([random.uniform(2, 9), random.uniform(2, 9), random.uniform(2.4, 3.2)])
    eye = np.array([*(room[:2] * random.uniform(0.15, 0.85, 2)), random.uniform(0.5, 1.7)])
    angles = random.uniform(0, 360), random.uniform(-125, -80), random.normal(0, 3)
    world = Rotation.from_euler("ZXZ", angles, degrees=True).apply(rays)

    exits = np.maximum(-eye / world, (room - eye) / world)
    depth = exits.min(axis=1)
    facing = np.abs(np.take_along_axis(world, exits.argmin(axis=1)[:, None], axis=1)[:, 0])
    for _ in range(random.integers(0, 14)):
        half = random.uniform(0.03, (0.6, 0.4, 0.6))
        target = random.integers(len(rays))
        middle = world[target] * depth[target] * random.uniform(0.6, 1.0)
        if np.linalg.norm(middle) < np.linalg.norm(half) + 0.5:
            continue
        turn = Rotation.from_euler("z", random.uniform(0, math.pi)).as_matrix()
        local, middle = world @ turn, middle @ turn
        faces = (middle - half) / local, (middle + half) / local
        entries = np.minimum(*faces)
        entry = entries.max(axis=1)
        hit = (entry > 0) & (entry < np.maximum(*faces).min(axis=1)) & (entry < depth)
        depth[hit] = entry[hit]
        facing[hit] = np.abs(local[hit, entries[hit].argmax(axis=1)])
    return depth, facing


def _measured(depth: Floats, random: np.random.Generator) -> Floats:
    """Noise grows with the square of the depth, and half the cameras step it as stereo does."""
    inverse = 1 / depth + random.normal(0, random.uniform(0.0002, 0.002), depth.shape)
    if random.random() < 0.5:
        step = random.uniform(0.001, 0.0035)
        inverse = np.round(inverse / step) * step
    return np.asarray(1 / inverse)
